"""What a command does at the broker: catch up, gather the logs, invite and join."""

import base64
import math
import secrets
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import msgspec
from msgspec import Struct, msgpack

from fpedge.errors import FpedgeError, InputError
from fpedge.store import Site, log
from fpedge.store.cipher import Cipher
from fpedge.store.log import Entry, Filter
from fpedge.sync import governing
from fpedge.sync.items import withdrawals
from fpedge.sync.link import ALL, JOIN, ROSTER, Link
from fpedge.sync.membership import Broker, Membership
from fpedge.sync.messages import WantLog
from fpedge.sync.peer import TURN, Peer
from fpedge.sync.roster import Member, Roster, Secrets, envelope_in, short_hash

QUIET, CONNECTING, JOINING = 2.5, 8.0, 20.0  # seconds
LONGEST_CODE = 1000


class Invitation(Struct, frozen=True, array_like=True):
    founder: bytes
    secret: bytes  # good for one door, and only while `invite` waits
    host: str
    port: int
    tls: bool

    @classmethod
    def from_code(cls, code: str) -> "Invitation":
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


@contextmanager
def caught_up(site: Site, with_all: bool = True) -> Iterator[Peer]:
    """Any one door that is connected holds what the others do."""
    with closing(Peer(site)) as peer:
        settle(peer, None if with_all else lambda: bool(peer.in_step() or not peer.own.others))
        yield peer


def settle(peer: Peer, enough: Callable[[], object] | None = None) -> None:
    """Until every door holds what we do, or nothing has moved for a while."""

    def all_in_step() -> bool:
        return (peer.own.other_doors or peer.own.others) | peer.heard_from() <= peer.in_step()

    began = peer.progressed = time.monotonic()
    while True:
        peer.turn()
        if peer.link.problem or (not peer.session and time.monotonic() - began > CONNECTING):
            raise FpedgeError(peer.link.problem or "the site's broker does not answer. Check it.")
        if peer.session and (
            (enough or all_in_step)() or time.monotonic() - peer.progressed > QUIET
        ):
            return


def merged_log(site: Site, wanted: Filter) -> tuple[list[Entry], list[str], list[str]]:
    """Every member's entries by time, what is damaged, and the members that did not answer."""
    with closing(Peer(site)) as peer:
        if not peer.own.may_read_logs(peer.own.id):
            raise InputError("doors give their logs only to a desk. Run this there.")
        settle(peer, lambda: peer.own.others <= peer.heard_from())
        peer.send(ALL, WantLog(peer.session, wanted))
        settle(peer, lambda: peer.heard_from() <= peer.logs.keys())
    with site.open() as store:
        logs = {peer.own.id: log.search(store, wanted)}
    logs |= {member: (one.entries, one.lost) for member, one in peer.logs.items()}
    names = {member: one.name for member, one in peer.own.roster.terms.members.items()}
    entries = [
        replace(e, where=f"{names[m]}: {e.where or ''}")
        for m, (own, _) in logs.items()
        for e in own
    ]
    entries.sort(key=lambda entry: entry.time)
    lost = [f"{part} at {names[member]}" for member, (_, own) in logs.items() for part in own]
    return entries[-wanted.last :], lost, peer.own.roster.names(names.keys() - logs)


def revoke(site: Site, name: str) -> list[str]:
    """A deletion or suspension that was made there must stand, even if the desk had not heard.

    Nothing else is fetched, since it may be a thief's.
    """
    with site.open() as store:
        governing.require_revocable(store, name)
    with suppress(FpedgeError), closing(Peer(site, withdrawals)) as peer:
        settle(peer, lambda: peer.heard_from() and peer.heard_from() <= peer.in_step())
    with site.open(write=True) as store:
        return governing.revoke(store, name)


def invite(site: Site, name: str, desk: bool, show: Callable[[str], None], seconds: float) -> None:
    with site.open() as store:
        governing.require_room(own := governing.require_founder(store), name)
    broker = own.broker
    invitation = Invitation(
        own.founder, secrets.token_bytes(16), broker.host, broker.port, broker.tls
    )
    with closing(Peer(site)) as peer:
        settle(peer, lambda: True)
        show(invitation.code())
        deadline, knock = time.monotonic() + seconds, None
        while not knock:
            if time.monotonic() > deadline:
                raise FpedgeError(
                    f"{name} did not join in time, and the code is void. Invite again."
                )
            peer.turn()
            knock = next(
                filter(None, (invitation.cipher().open(k, b"") for k in peer.knocks)), None
            )
        member = Member(name, desk, *msgpack.decode(knock, type=tuple[bytes, bytes]))
        with site.open(write=True) as store:
            governing.admit(store, member)
        settle(peer, lambda: member.id in peer.in_step())


def join(site: Site, invitation: Invitation, broker: Broker) -> Membership:
    """Its private keys are made here, and never leave."""
    own, deadline = Secrets.fresh(), time.monotonic() + JOINING
    me, roster, knocked = own.member(), None, -math.inf
    knock = invitation.cipher().seal(msgpack.encode((me.signing, me.exchange)), b"")
    with closing(Link(broker, invitation.founder, [ROSTER])) as link:
        while not roster:
            if link.problem or time.monotonic() > deadline:
                spent = (
                    "the desk does not answer. A code works once, while `fpedge site invite` waits."
                )
                raise FpedgeError(link.problem or spent)
            for topic, published in (arrived := link.received(TURN)):
                if topic and (envelope := envelope_in(published, invitation.founder)):
                    roster = roster or Roster.opened(published, envelope, own)
            if arrived or time.monotonic() - knocked > 1:
                link.send(JOIN, knock)
                knocked = time.monotonic()
    membership = Membership(invitation.founder, own, me.id, broker, roster)
    with site.open(write=True) as store:
        governing.enter(store, membership)
    with closing(Peer(site)) as peer:
        settle(peer, lambda: short_hash(invitation.founder) in peer.in_step())
    return membership
