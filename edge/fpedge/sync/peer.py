"""One member's side of the exchange: say what you hold, and ask for what others hold besides.

Nothing is queued for a member that is away, and anyone can pass on anyone's changes.
"""

import logging
import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from fpedge.errors import BusyError, FpedgeError, StoreError
from fpedge.store import Location, log
from fpedge.store.contents import LOCKDOWN
from fpedge.store.settings import STANDING
from fpedge.sync import confirmations, member_changes, messages
from fpedge.sync.changes import Item
from fpedge.sync.ledger import Ledger
from fpedge.sync.link import ALL, CONNECTED, JOIN, MEMBER_LIST, Link
from fpedge.sync.members import PROTOCOL, envelope_in
from fpedge.sync.membership import Membership
from fpedge.sync.messages import (
    Fragment,
    Hello,
    Log,
    Message,
    Offer,
    Open,
    Opened,
    SealedLog,
    Want,
    WantLog,
)
from fpedge.sync.summary import BUCKETS, Summary, bucket_of

TURN, HELLO_GAP, HELLO_EVERY, ANSWER, SILENCE = 0.1, 0.1, 3.0, 2.0, 10.0  # seconds
FRESH = 5.0  # seconds after a greeting, for which a desk may answer it with an opening
A_REQUEST = 4  # buckets; one from a released door, which answers in a message of any size
MOST_FETCHED = 20_000
ITEM_BYTES = 400  # at most, beside its value

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contact:
    member: str
    hello: Hello
    heard: float


@dataclass
class _Request:
    session: str
    versions: set[tuple[int, bytes]]  # buckets, and the digests that it announced for them
    heard: float  # when it was sent, or a part of its answer came
    parts: int = 0  # that have been merged


class Peer:
    """Call `turn` again and again, from one thread."""

    def __init__(
        self, location: Location, taken: Callable[[list[Item]], list[Item]] = list
    ) -> None:
        """`taken` picks what to keep of the items that others offer."""
        self._taken = taken
        self._location, self._stamp, self.summary = location, location.stamp(), Summary()
        with location.open() as store:
            self.own = Membership.required(store)
        self.link = Link(self.own.broker, self.own.founder, [ALL, MEMBER_LIST, JOIN, self.own.id])
        self.contacts: dict[str, Contact] = {}  # by session; only those that echo ours
        self.logs: dict[str, Log] = {}  # by member
        self.open_once: Callable[[str, str], None] | None = None  # for whom, and which output
        self.openings: dict[str, Opened] = {}  # the answers to ours, by request
        self._greetings: dict[int, float] = {}  # when each recent one was sent, until it is used
        self._pushed: object = None
        self.join_requests: list[bytes] = []  # from those who want to join
        self.progressed = time.monotonic()
        self.session, self._number = "", 0
        self._heard: dict[str, float] = {}
        self._requests: dict[str, _Request] = {}
        self._fetched: set[tuple[int, bytes]] = set()
        self._hello_due, self._hello_sent, self._member_list_sent = math.inf, -math.inf, -math.inf
        self.protocols: dict[str, int] = {}  # by member, as the ledger has them
        self._protocols_changed = -math.inf
        self._fragments = messages.Fragments()
        self._follow_store()

    def close(self) -> None:
        if self._hello_due <= time.monotonic() + HELLO_GAP:
            self._say_hello(surely=True)
        self.link.close()

    def turn(self) -> None:
        arrived = self.link.received(TURN)
        if self._location.stamp() != self._stamp and self._follow_store():
            self._fetched = set()  # a restore or a repair may have taken some of that away
        for topic, payload in arrived:
            try:
                self._receive(topic, payload)
            except BusyError:  # it will be asked for again
                continue
        self._push_lockdowns()
        now = time.monotonic()
        self._heard = {session: at for session, at in self._heard.items() if now - at < SILENCE}
        self.contacts = {s: c for s, c in self.contacts.items() if now - c.heard < SILENCE}
        for name in [name for name, one in self._requests.items() if now - one.heard > ANSWER]:
            self.contacts.pop(self._requests.pop(name).session, None)  # until it is heard again
        self._ask()
        self._note_protocols()
        self._note_confirmations()
        if now >= self._hello_due:
            self._say_hello()

    def heard_from(self) -> set[str]:
        return {contact.member for contact in [*self.contacts.values()]} - {self.own.id}

    def in_step(self) -> set[str]:
        """The members that hold just what we do."""
        contacts = [*self.contacts.values()]  # a page asks from another thread
        return {c.member for c in contacts if c.hello.digests == self.summary.digests}

    def send(self, topic: str, message: Message, surely: bool = False) -> None:
        in_fragments = self.protocols.get(topic, 0) >= PROTOCOL
        for payload in messages.seal(self.own, message, in_fragments):
            self.link.send(topic, payload, surely)

    def _follow_store(self) -> bool:
        """True if the ledger or the member list has changed."""
        with self._location.open() as store:
            stamp = self._location.stamp()
            own = Membership.of(store)
            if not own or (own.id, own.broker) != (self.own.id, self.own.broker):
                raise StoreError(
                    "this store has left its site, was revoked, or has another broker."
                )
            self._awaiting = store.setting(STANDING).awaiting
            self._unconfirmed = store.setting(confirmations.UNCONFIRMED)
            ledger = Ledger(store, own)
            protocols = {one: ledger.protocol_of(one) for one in own.member_list.terms.members}
            moved = self.summary.follow(store)
        if protocols != self.protocols:
            self.protocols, self._protocols_changed = protocols, time.monotonic()
        if own.member_list != self.own.member_list:
            self.own, moved, self._fetched, self._requests = own, True, set(), {}
            self.contacts = {
                s: c for s, c in self.contacts.items() if c.member in own.member_list.terms.members
            }
            self._publish_member_list()
        if moved:
            self._progress()
        self._stamp = stamp
        return moved

    def _receive(self, topic: str, payload: bytes) -> None:
        if topic == CONNECTED:
            self.session, self.contacts, self._requests = secrets.token_hex(8), {}, {}
            self._progress()
        elif topic == JOIN:
            self.join_requests = [*self.join_requests[-50:], payload[:1000]]
        elif topic == MEMBER_LIST:
            self._consider_member_list(payload)
        elif opened := messages.unseal(self.own, payload):
            self._handle(*opened)
        elif time.monotonic() - self._member_list_sent > 1:  # one of us has missed a new key
            self._publish_member_list()

    def _consider_member_list(self, published: bytes) -> None:
        if published == self.own.member_list.published:
            return
        envelope = envelope_in(published, self.own.founder)
        if envelope and member_changes.is_news(self.own, published, envelope):
            with self._location.open(write=True) as store:
                member_changes.take_in(store, published, envelope)
            self._follow_store()
        if (
            published != self.own.member_list.published
            and time.monotonic() - self._member_list_sent > 1
        ):
            self._publish_member_list()

    def _handle(self, sender: str, message: Message) -> None:
        match message:
            case Hello() if message.session != self.session:
                self._greeted(sender, message)
            case Fragment():
                self._wait_longer(sender)
                if whole := self._fragments.add(sender, message):
                    self._handle(sender, whole)
            case Want() if message.session == self.session:
                for offer in self._offers(message):
                    self.send(sender, offer)
            case Offer():
                self._merge(message)
            case WantLog() if self.own.may_read_logs(sender) and sender != self.own.id:
                self._send_log(sender, message)
            case Open() if message.session == self.session and self.own.may_read_logs(sender):
                self._open(sender, message)
            case Opened() if message.request.startswith(self.session):
                self.openings[message.request] = message
            case SealedLog():
                if opened := messages.open_log(self.own, sender, message):
                    self._handle(sender, opened)
            case Log() if message.request == self.session:
                self.logs[sender], self.progressed = message, time.monotonic()

    def _merge(self, offer: Offer) -> None:
        """One that comes late is as good."""
        if offer.items:
            with self._location.open(write=True) as store:
                Ledger(store, Membership.required(store)).merge(self._taken(offer.items))
            logger.debug("merged %d items", len(offer.items))
            self._follow_store()
        if len(self._fetched) > MOST_FETCHED:
            self._fetched.clear()
        if request := self._requests.get(offer.answers or offer.request):
            request.parts, request.heard = request.parts + 1, time.monotonic()
        if (request := self._requests.pop(offer.request, None)) and request.parts >= offer.parts:
            self._fetched |= request.versions

    def _push_lockdowns(self) -> None:
        """Unasked, so that no door waits for greetings. What is missed is asked for as usual."""
        subjects = [one.subject for one in self._unconfirmed if one.change == LOCKDOWN]
        state = self.session, [self.summary.buckets[bucket_of(one)].get(one) for one in subjects]
        if self.session and subjects and state != self._pushed:
            self._pushed = state
            with self._location.open() as store:
                ledger = Ledger(store, self.own)
                self.send(ALL, Offer("", [item for one in subjects for item in ledger.items(one)]))

    def _open(self, desk: str, request: Open) -> None:
        """Each greeting is good for one opening, so a broker can neither delay nor repeat one."""
        if not self.open_once:
            return
        refusal = None
        try:
            if time.monotonic() - self._greetings.pop(request.hello, -math.inf) > FRESH:
                raise FpedgeError("the request came late or twice, so nothing opened. Try again.")
            name = self.own.member_list.terms.members[desk].name
            self.open_once(f"{request.by} at {name}", request.output)
        except FpedgeError as error:
            refusal = str(error)
        self.send(desk, Opened(request.request, refusal))

    def _wait_longer(self, member: str) -> None:
        self.progressed = time.monotonic()
        for request in self._requests.values():
            if (contact := self.contacts.get(request.session)) and contact.member == member:
                request.heard = self.progressed

    def _send_log(self, desk: str, want: WantLog) -> None:
        with self._location.open() as store:
            events, lost = log.search(store, want.wanted)
        answer = Log(want.request, list(map(asdict, events)), lost)
        can_open = want.protocol >= PROTOCOL
        self.send(desk, messages.seal_log(self.own, desk, answer) if can_open else answer)

    def _greeted(self, sender: str, hello: Hello) -> None:
        now, known = time.monotonic(), self.contacts.get(hello.session)
        if hello.session not in self._heard:
            self._hello_soon()
        self._heard[hello.session] = now
        fresh = self.session in hello.echoes and (not known or hello.number > known.hello.number)
        if fresh and len(hello.digests) == BUCKETS:
            if not known or known.hello.digests != hello.digests:
                self.progressed = now
            self.contacts[hello.session] = Contact(sender, hello, now)

    def _offers(self, want: Want) -> list[Offer]:
        """A subject is never split: a finger without its person's limits would open any door."""
        parts: list[list[Item]] = [[]]
        size = 0
        with self._location.open() as store:
            ledger = Ledger(store, self.own)
            for bucket, theirs in want.held.items():
                for subject, digest in self.summary.buckets[bucket % BUCKETS].items():
                    items = ledger.items(subject) if theirs.get(subject) != digest else []
                    own = sum(len(item.value) + ITEM_BYTES for item in items)
                    if parts[-1] and size + own > messages.MOST_BYTES:
                        parts.append([])
                        size = 0
                    parts[-1] += items
                    size += own
        self.progressed = time.monotonic()
        offers = [Offer("", items, want.request, len(parts)) for items in parts]
        return [*offers[:-1], replace(offers[-1], request=want.request)]

    def _ask(self) -> None:
        """Each version of a bucket is fetched once, from whoever is free."""
        held = set(enumerate(self.summary.digests))
        for session, contact in self.contacts.items():
            requests = self._requests.values()
            missing = set(enumerate(contact.hello.digests)) - held - self._fetched
            vouches = contact.hello.trusted and contact.member != self.own.id
            if self._awaiting and vouches and not missing:
                self._caught_up()
            missing = missing.difference(*(request.versions for request in requests))
            if missing and all(request.session != session for request in requests):
                most = A_REQUEST if contact.hello.protocol >= PROTOCOL else 1
                name, chosen = secrets.token_hex(8), sorted(missing)[:most]
                self._requests[name] = _Request(session, set(chosen), time.monotonic())
                held_there = {bucket: self.summary.buckets[bucket] for bucket, _ in chosen}
                self.send(contact.member, Want(name, session, held_there))

    def _caught_up(self) -> None:
        with self._location.open(write=True) as store:
            store.set_setting(STANDING, replace(store.setting(STANDING), awaiting=False))
        self._follow_store()
        self._progress()

    def _note_protocols(self) -> None:
        """Tell the site that this member is upgraded, or that another was rolled back."""
        # A greeting that is older than what the ledger says may be from before an upgrade.
        news = {
            contact.member: contact.hello.protocol
            for contact in self.contacts.values()
            if contact.hello.protocol < self.protocols.get(contact.member, 0)
            and contact.heard > self._protocols_changed
        }
        if self.protocols[self.own.id] != PROTOCOL:
            news[self.own.id] = PROTOCOL
        if news:
            with self._location.open(write=True) as store:
                for member, protocol in news.items():
                    Ledger(store, self.own).share_protocol(member, protocol)
            self._follow_store()

    def _note_confirmations(self) -> None:
        def has_it(door: str, subject: str) -> bool:
            bucket = bucket_of(subject)
            theirs = (c.hello.digests[bucket] for c in self.contacts.values() if c.member == door)
            return self.summary.digests[bucket] in theirs

        if any(has_it(door, one.subject) for one in self._unconfirmed for door in one.doors):
            with self._location.open(write=True) as store:
                if self.summary.follow(store):
                    self._progress()
                confirmations.confirm(store, has_it)
            self._follow_store()

    def _progress(self) -> None:
        self.progressed = time.monotonic()
        self._hello_soon()

    def _hello_soon(self) -> None:
        if self.session:
            self._hello_due = min(self._hello_due, self._hello_sent + HELLO_GAP)

    def _say_hello(self, surely: bool = False) -> None:
        self._number, self._hello_sent = self._number + 1, time.monotonic()
        self._hello_due = self._hello_sent + HELLO_EVERY
        recent = {n: at for n, at in self._greetings.items() if self._hello_sent - at < FRESH}
        self._greetings = recent | {self._number: self._hello_sent}
        hello = Hello(
            self.session, self._number, list(self._heard), self.summary.digests, not self._awaiting
        )
        self.send(ALL, hello, surely)

    def _publish_member_list(self) -> None:
        self._member_list_sent = time.monotonic()
        self.link.send(MEMBER_LIST, self.own.member_list.published)
