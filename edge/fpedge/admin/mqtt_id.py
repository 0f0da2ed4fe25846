"""Choose the id that a door has on its MQTT broker, give it up, and take it back."""

import hashlib
import re
import secrets
import socket

from msgspec.structs import replace

from fpedge.access.events import Kind
from fpedge.errors import InputError, LostError
from fpedge.store import Location, Repository
from fpedge.store.settings import MIGRATED_AT, MQTT_IDENTITY, MqttIdentity
from fpedge.system.place import Place

TOKEN_BYTES = 4
LONGEST_NAME = 40  # in an id, which must still fit `mqtt.id`


def identity_for(store: Repository, name: str, chosen: str | None) -> MqttIdentity:
    """The identity to start with, for a door with that `name` and that `mqtt.id`."""
    place = Place.of(store.folder)
    # Derived, so that it lasts even if it could not be stored.
    token = hashlib.sha256(f"{store.name} {place.board} {place.folder}".encode()).digest()
    new = new_identity(token[:TOKEN_BYTES].hex(), place, name, chosen)
    try:
        if kept := store.setting(MQTT_IDENTITY):
            return _continued(kept, new, chosen)
        migrated_at = store.setting(MIGRATED_AT)
    except LostError:  # it may have given that id up
        return replace(new, given_up=frozenset({new.wanted} - {new.own_id}))
    if not migrated_at:
        return new
    released_id = _slug(f"{socket.gethostname()} {name}") or new.own_id
    new = replace(new, default_id=released_id, wanted=chosen or released_id)
    if place.continues(migrated_at):
        return replace(new, claimed=new.wanted, upgrading=True)
    return new


def new_identity(token: str, place: Place, name: str, chosen: str | None) -> MqttIdentity:
    own_id = _own_id(name, token)
    return MqttIdentity(token, place, own_id, default_id=own_id, wanted=chosen or own_id)


def after_claim(identity: MqttIdentity) -> MqttIdentity:
    """The identity once the broker has shown that its id is no other door's."""
    if identity.is_displaced:
        return identity
    return replace(identity, claimed=identity.wanted, upgrading=False, taking=False)


def after_collision(identity: MqttIdentity, name: str, shares_token: bool) -> MqttIdentity:
    """The identity once its id has turned out to be another door's too."""
    given_up = identity.given_up | {identity.id}
    if shares_token or identity.own_id in given_up:
        token = secrets.token_hex(TOKEN_BYTES)
        identity = replace(identity, token=token, own_id=_own_id(name, token))
    return replace(identity, given_up=given_up, upgrading=False, taking=False)


def take_id(location: Location) -> str:
    """Have the door use the id that it gave up, since the other door is gone. Returns that id."""
    with location.open(write=True) as store:
        identity = store.setting(MQTT_IDENTITY)
        if not identity or not identity.is_displaced:
            raise InputError(
                "this door has given up no MQTT id. Set `mqtt.id` and start the service first."
            )
        given_up = identity.given_up - {identity.wanted}
        store.set_setting(MQTT_IDENTITY, replace(identity, given_up=given_up, taking=True))
        store.note(Kind.REPAIRED, detail=f"took the MQTT id {identity.wanted}")
    return identity.wanted


def _continued(kept: MqttIdentity, new: MqttIdentity, chosen: str | None) -> MqttIdentity:
    wanted = chosen or kept.default_id
    if not new.place.continues(kept.place):  # the door that it was copied from may be offline
        given_up = kept.given_up | {kept.wanted, kept.default_id, kept.own_id}
        return replace(new, default_id=kept.default_id, wanted=wanted, given_up=given_up)
    if wanted != kept.wanted:
        kept = replace(kept, wanted=wanted, upgrading=False, taking=False)
    return replace(kept, place=new.place)


def _own_id(name: str, token: str) -> str:
    return f"{_slug(name[:LONGEST_NAME]) or 'door'}_{token}"


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
