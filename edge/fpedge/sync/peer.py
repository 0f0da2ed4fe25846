"""One member's side of the exchange: say what you hold, and ask for what others hold besides.

Nothing is queued for a member that is away, and anyone can pass on anyone's changes.
"""

import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from fpedge.errors import BusyError, StoreError
from fpedge.store import Site, log
from fpedge.store.people import set_standing, standing_of
from fpedge.sync import confirmations, governing, messages
from fpedge.sync.items import Item
from fpedge.sync.ledger import Ledger
from fpedge.sync.link import ALL, CONNECTED, JOIN, ROSTER, Link
from fpedge.sync.membership import Membership
from fpedge.sync.messages import Hello, Log, Message, Offer, Want, WantLog
from fpedge.sync.roster import envelope_in
from fpedge.sync.summary import BUCKETS, Summary, bucket_of

TURN, HELLO_GAP, HELLO_EVERY, ANSWER, SILENCE = 0.1, 0.1, 3.0, 2.0, 10.0  # seconds
A_REQUEST = 4  # buckets
MOST_FETCHED = 20_000


@dataclass(frozen=True)
class Contact:
    member: str
    hello: Hello
    heard: float


@dataclass(frozen=True)
class _Request:
    session: str
    versions: set[tuple[int, bytes]]  # buckets, and the digests that it announced for them
    sent: float


class Peer:
    """Call `turn` again and again, from one thread."""

    def __init__(self, site: Site, taken: Callable[[list[Item]], list[Item]] = list) -> None:
        """`taken` picks what to keep of the items that others offer."""
        self._taken = taken
        self._site, self._stamp, self.summary = site, site.stamp(), Summary()
        with site.open() as store:
            self.own = Membership.required(store)
        self.link = Link(self.own.broker, self.own.founder, [ALL, ROSTER, JOIN, self.own.id])
        self.contacts: dict[str, Contact] = {}  # by session; only those that echo ours
        self.logs: dict[str, Log] = {}  # by member
        self.knocks: list[bytes] = []  # from those who want to join
        self.progressed = time.monotonic()
        self.session, self._number = "", 0
        self._heard: dict[str, float] = {}
        self._requests: dict[str, _Request] = {}
        self._fetched: set[tuple[int, bytes]] = set()
        self._hello_due, self._hello_sent, self._roster_sent = math.inf, -math.inf, -math.inf
        self._follow_store()

    def close(self) -> None:
        if self._hello_due <= time.monotonic() + HELLO_GAP:
            self._say_hello(surely=True)
        self.link.close()

    def turn(self) -> None:
        arrived = self.link.received(TURN)
        if self._site.stamp() != self._stamp and self._follow_store():
            self._fetched = set()  # a restore or a repair may have taken some of that away
        for topic, payload in arrived:
            try:
                self._receive(topic, payload)
            except BusyError:  # it will be asked for again
                continue
        now = time.monotonic()
        self._heard = {session: at for session, at in self._heard.items() if now - at < SILENCE}
        self.contacts = {s: c for s, c in self.contacts.items() if now - c.heard < SILENCE}
        for name in [name for name, one in self._requests.items() if now - one.sent > ANSWER]:
            self.contacts.pop(self._requests.pop(name).session, None)  # until it is heard again
        self._ask()
        self._note_confirmations()
        if now >= self._hello_due:
            self._say_hello()

    def heard_from(self) -> set[str]:
        return {contact.member for contact in self.contacts.values()} - {self.own.id}

    def in_step(self) -> set[str]:
        """The members that hold just what we do."""
        return {c.member for c in self.contacts.values() if c.hello.digests == self.summary.digests}

    def send(self, topic: str, message: Message, surely: bool = False) -> None:
        self.link.send(topic, messages.seal(self.own, message), surely)

    def _follow_store(self) -> bool:
        """True if the ledger or the roster has changed."""
        with self._site.open() as store:
            stamp = self._site.stamp()
            own = Membership.of(store)
            if not own or (own.id, own.broker) != (self.own.id, self.own.broker):
                raise StoreError(
                    "this store has left its site, was revoked, or has another broker."
                )
            self._awaiting = standing_of(store).awaiting
            self._unconfirmed = confirmations.unconfirmed(store)
            moved = self.summary.follow(store)
        if own.roster != self.own.roster:
            self.own, moved, self._fetched, self._requests = own, True, set(), {}
            self.contacts = {
                s: c for s, c in self.contacts.items() if c.member in own.roster.terms.members
            }
            self._publish_roster()
        if moved:
            self._progress()
        self._stamp = stamp
        return moved

    def _receive(self, topic: str, payload: bytes) -> None:
        if topic == CONNECTED:
            self.session, self.contacts, self._requests = secrets.token_hex(8), {}, {}
            self._progress()
        elif topic == JOIN:
            self.knocks = [*self.knocks[-50:], payload[:1000]]
        elif topic == ROSTER:
            self._consider_roster(payload)
        elif opened := messages.unseal(self.own, payload):
            self._handle(*opened)
        elif time.monotonic() - self._roster_sent > 1:  # one of us has missed a new key
            self._publish_roster()

    def _consider_roster(self, published: bytes) -> None:
        if published == self.own.roster.published:
            return
        envelope = envelope_in(published, self.own.founder)
        if envelope and governing.is_news(self.own, published, envelope):
            with self._site.open(write=True) as store:
                governing.take_in(store, published, envelope)
            self._follow_store()
        if published != self.own.roster.published and time.monotonic() - self._roster_sent > 1:
            self._publish_roster()

    def _handle(self, sender: str, message: Message) -> None:
        match message:
            case Hello() if message.session != self.session:
                self._greeted(sender, message)
            case Want() if message.session == self.session:
                self.send(sender, self._offer(message))
            case Offer():  # one that comes late is as good
                if message.items:
                    with self._site.open(write=True) as store:
                        Ledger(store, Membership.required(store)).merge(self._taken(message.items))
                    self._follow_store()
                if len(self._fetched) > MOST_FETCHED:
                    self._fetched.clear()
                if request := self._requests.pop(message.request, None):
                    self._fetched |= request.versions
            case WantLog() if self.own.may_read_logs(sender) and sender != self.own.id:
                with self._site.open() as store:
                    self.send(sender, Log(message.request, *log.search(store, message.wanted)))
            case Log() if message.request == self.session:
                self.logs[sender], self.progressed = message, time.monotonic()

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

    def _offer(self, want: Want) -> Offer:
        with self._site.open() as store:
            ledger = Ledger(store, self.own)
            items = [
                item
                for bucket, theirs in want.held.items()
                for subject, digest in self.summary.buckets[bucket % BUCKETS].items()
                if theirs.get(subject) != digest
                for item in ledger.items(subject)
            ]
        self.progressed = time.monotonic()
        return Offer(want.request, items)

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
                name, chosen = secrets.token_hex(8), sorted(missing)[:A_REQUEST]
                self._requests[name] = _Request(session, set(chosen), time.monotonic())
                held_there = {bucket: self.summary.buckets[bucket] for bucket, _ in chosen}
                self.send(contact.member, Want(name, session, held_there))

    def _caught_up(self) -> None:
        with self._site.open(write=True) as store:
            set_standing(store, replace(standing_of(store), awaiting=False))
        self._follow_store()
        self._progress()

    def _note_confirmations(self) -> None:
        def has_it(door: str, subject: str) -> bool:
            bucket = bucket_of(subject)
            theirs = (c.hello.digests[bucket] for c in self.contacts.values() if c.member == door)
            return self.summary.digests[bucket] in theirs

        if any(has_it(door, one.subject) for one in self._unconfirmed for door in one.doors):
            with self._site.open(write=True) as store:
                if self.summary.follow(store):
                    self._progress()
                confirmations.strike(store, has_it)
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
        hello = Hello(
            self.session, self._number, list(self._heard), self.summary.digests, not self._awaiting
        )
        self.send(ALL, hello, surely)

    def _publish_roster(self) -> None:
        self._roster_sent = time.monotonic()
        self.link.send(ROSTER, self.own.roster.published)
