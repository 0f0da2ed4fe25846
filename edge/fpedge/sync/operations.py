"""What a command does at the broker: catch up, gather the logs, invite and join."""

import base64
import math
import secrets
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import replace

from fpedge.access.events import Event
from fpedge.errors import FpedgeError, InputError, RefusedError
from fpedge.store import Location, log
from fpedge.store.engine.cipher import Cipher
from fpedge.store.log import Filter
from fpedge.sync import member_changes
from fpedge.sync.changes import ERASED, Item, withdrawals
from fpedge.sync.link import ALL, JOIN, MEMBER_LIST, Link
from fpedge.sync.members import (
    PROTOCOL,
    RELEASED_PROTOCOL,
    Member,
    MemberList,
    Secrets,
    envelope_in,
    short_hash,
)
from fpedge.sync.membership import Broker, Membership
from fpedge.sync.messages import Open, WantLog
from fpedge.sync.peer import TURN, Peer

QUIET, CONNECTING, JOINING = 2.5, 8.0, 20.0  # seconds
LONGEST_CODE = 1000
# A newcomer asks to join under each of these labels, so that a desk of either release hears it.
JOIN_LABELS = {PROTOCOL: b"protocol %d" % PROTOCOL, RELEASED_PROTOCOL: b""}


class MergedLog(NamedTuple):
    events: list[Event]  # by time
    lost: list[str]  # what is damaged
    away: list[str]  # the members that did not answer


class Invitation(Struct, frozen=True, array_like=True):
    founder: bytes
    secret: bytes  # good for one door, and only while `invite` waits
    host: str
    port: int
    tls: bool

    @classmethod
    def from_code(cls, code: str) -> Invitation:
        text = "".join(code[:LONGEST_CODE].split()).upper()
        with suppress(ValueError, msgspec.DecodeError):
            data = base64.b32decode(text + "=" * (-len(text) % 8))
            if data[:4] == zlib.crc32(data[4:]).to_bytes(4, "big"):
                return msgpack.decode(data[4:], type=cls)
        raise InputError("that code is mistyped or cut short. Copy it from `fpedge site invite`.")

    def code(self) -> str:
        data = msgpack.encode(self)
        text = base64.b32encode(zlib.crc32(data).to_bytes(4, "big") + data).decode()
        return text.rstrip("=").lower()

    def cipher(self) -> Cipher:
        return Cipher(self.secret, self.founder, "invitation")

    def requests_in(self, heard: list[bytes]) -> Iterator[tuple[int, bytes]]:
        """The protocol and the public keys in each request that was made with this invitation."""
        for protocol, label in JOIN_LABELS.items():
            for sealed in heard:
                if keys := self.cipher().open(sealed, label):
                    yield protocol, keys


@contextmanager
def caught_up(location: Location, with_all: bool = True) -> Iterator[Peer]:
    """A peer that has exchanged changes with every door, or with any one that is connected."""
    with closing(Peer(location)) as peer:
        settle(peer, None if with_all else lambda: bool(peer.in_step() or not peer.own.others))
        yield peer


def settle(peer: Peer, enough: Callable[[], object] | None = None) -> None:
    """Exchange changes until every door holds what we do, or nothing has moved for a while."""

    def all_in_step() -> bool:
        return (peer.own.other_doors or peer.own.others) | peer.heard_from() <= peer.in_step()

    connected = peer.progressed = time.monotonic()
    while True:
        peer.turn()
        problem, now = peer.link.problem, time.monotonic()
        if peer.session and not problem:
            connected = now
            if (enough or all_in_step)() or now - peer.progressed > QUIET:
                return
        elif (problem and not peer.session) or now - connected > CONNECTING:
            raise FpedgeError(problem or "the site's broker does not answer. Check it.")
        else:  # it is connecting, or was cut off and connects again
            peer.progressed = now


def merged_log(location: Location, wanted: Filter) -> MergedLog:
    with closing(Peer(location)) as peer:
        if not peer.own.may_read_logs(peer.own.id):
            raise InputError("doors give their logs only to a desk. Run this there.")
        settle(peer, lambda: peer.own.others <= peer.heard_from())
        peer.send(ALL, WantLog(peer.session, wanted))
        settle(peer, lambda: peer.heard_from() <= peer.logs.keys())
    with location.open() as store:
        logs = {peer.own.id: log.search(store, wanted)}
    for member, answer in peer.logs.items():
        rows = [[entry.get(name) for name in Event.__struct_fields__] for entry in answer.entries]
        with suppress(msgspec.ValidationError):  # a later release's; it then counts as away
            logs[member] = msgspec.convert(rows, list[Event]), answer.lost
    names = {member: one.name for member, one in peer.own.member_list.terms.members.items()}
    events = [
        replace(event, where=f"{names[member]}: {event.where or ''}")
        for member, (own, _) in logs.items()
        for event in own
    ]
    events.sort(key=lambda event: event.time)
    lost = [f"{part} at {names[member]}" for member, (_, own) in logs.items() for part in own]
    return MergedLog(events[-wanted.last :], lost, peer.own.member_list.names(names.keys() - logs))


def open_remotely(location: Location, door: str, output: str) -> None:
    """Have another door of the site open once."""
    with closing(Peer(location)) as peer:
        if not peer.own.may_read_logs(peer.own.id):
            raise InputError("doors open only for a desk. Run this there, or at that door.")
        member = peer.own.member_list.member_named(door)
        assert member
        settle(peer, lambda: member.id in peer.heard_from())
        request = f"{peer.session} {secrets.token_hex(8)}"
        for session, contact in peer.contacts.items():
            if contact.member == member.id:
                hello = contact.hello.number
                peer.send(member.id, Open(request, session, hello, output, location.actor))
        settle(peer, lambda: request in peer.openings or member.id not in peer.heard_from())
    if request not in peer.openings:
        raise FpedgeError(f"{door} does not answer. Check its service, and its log.")
    if refusal := peer.openings[request].refusal:
        raise RefusedError(f"{door} says: {refusal}")


def revoke(location: Location, name: str) -> list[str]:
    """Remove a member. Its deletions, suspensions, lockdowns and erasures stand, even unheard.

    Nothing else is fetched, since it may be a thief's.
    """

    def narrowing(items: list[Item]) -> list[Item]:
        return [*withdrawals(items), *(item for item in items if item.kind == ERASED)]

    with location.open() as store:
        member_changes.require_revocable(store, name)
    with suppress(FpedgeError), closing(Peer(location, narrowing)) as peer:
        settle(peer, lambda: peer.heard_from() and peer.heard_from() <= peer.in_step())
    with location.open(write=True) as store:
        return member_changes.revoke(store, name)


def invite(
    location: Location, name: str, desk: bool, show: Callable[[str], None], seconds: float
) -> None:
    with location.open() as store:
        member_changes.require_room(own := member_changes.require_founder(store), name)
    broker = own.broker
    invitation = Invitation(
        own.founder, secrets.token_bytes(16), broker.host, broker.port, broker.tls
    )
    with closing(Peer(location)) as peer:
        settle(peer, lambda: True)
        show(invitation.code())
        deadline, request = time.monotonic() + seconds, None
        while not request:
            if time.monotonic() > deadline:
                raise FpedgeError(
                    f"{name} did not join in time, and the code is void. Invite again."
                )
            peer.turn()
            request = next(invitation.requests_in(peer.join_requests), None)
        protocol, keys = request
        member = Member(name, desk, *msgpack.decode(keys, type=tuple[bytes, bytes]))
        with location.open(write=True) as store:
            member_changes.admit(store, member, protocol)
        settle(peer, lambda: member.id in peer.in_step())


def join(location: Location, invitation: Invitation, broker: Broker) -> Membership:
    """Make this store a member. Its private keys are made here, and never leave."""
    own, deadline = Secrets.fresh(), time.monotonic() + JOINING
    me, member_list, asked = own.member(), None, -math.inf
    keys = msgpack.encode((me.signing, me.exchange))
    with closing(Link(broker, invitation.founder, [MEMBER_LIST])) as link:
        while not member_list:
            if link.problem or time.monotonic() > deadline:
                spent = (
                    "the desk does not answer. A code works once, while `fpedge site invite` waits."
                )
                raise FpedgeError(link.problem or spent)
            for topic, published in (arrived := link.received(TURN)):
                if topic and (envelope := envelope_in(published, invitation.founder)):
                    member_list = member_list or MemberList.opened(published, envelope, own)
            if arrived or time.monotonic() - asked > 1:
                for label in JOIN_LABELS.values():
                    link.send(JOIN, invitation.cipher().seal(keys, label))
                asked = time.monotonic()
    membership = Membership(invitation.founder, own, me.id, broker, member_list)
    with location.open(write=True) as store:
        member_changes.enter(store, membership)
    with closing(Peer(location)) as peer:
        settle(peer, lambda: short_hash(invitation.founder) in peer.in_step())
    return membership
