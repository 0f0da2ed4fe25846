"""Found a site, change who is in it, and take in a newer roster."""

import secrets

from msgspec.structs import replace

from fpedge.errors import InputError
from fpedge.store import Store
from fpedge.store.cipher import KEY_BYTES
from fpedge.store.contents import SETTING
from fpedge.store.log import note_change
from fpedge.store.people import MEMBERSHIP, STANDING, Standing, set_standing
from fpedge.store.vault import SHARED
from fpedge.sync import confirmations
from fpedge.sync.items import FINGER
from fpedge.sync.ledger import Ledger
from fpedge.sync.membership import Broker, Membership
from fpedge.sync.roster import MOST_MEMBERS, Envelope, Member, Roster, Secrets, Terms


def found(store: Store, name: str, desk: bool, broker: Broker) -> None:
    own = Secrets.fresh()
    me = own.member(name, desk)
    terms = Terms({me.id: me}, secrets.token_bytes(KEY_BYTES))
    enter(
        store, Membership(me.signing, own, me.id, broker, Roster.issue(own, 1, frozenset(), terms))
    )


def enter(store: Store, own: Membership) -> None:
    """Whoever is enrolled here becomes the site's."""
    require_free(store)
    own.keep(store)
    set_standing(store, Standing(own.me.name, own.me.desk))
    Ledger(store, own).share_everything()
    note_change(store, "site", detail=f"joined as {own.me.name}")


def require_free(store: Store) -> None:
    if own := Membership.of(store):
        raise InputError(f"this store is already {own.me.name} of a site. Run `fpedge site leave`.")


def leave(store: Store, why: str) -> None:
    for subject in store.names(SHARED):
        store.drop(SHARED, subject)
    for name in (MEMBERSHIP, STANDING, confirmations.UNCONFIRMED):
        store.drop(SETTING, name)
    note_change(store, "site", detail=why)


def require_founder(store: Store) -> Membership:
    if not (own := Membership.required(store)).is_founder:
        raise InputError("only the desk that created the site can add or revoke. Run this there.")
    return own


def require_room(own: Membership, name: str) -> None:
    if own.roster.member_named(name):
        raise InputError(f"the site already has a {name}. Use another name, or revoke that one.")
    if len(own.roster.terms.members) >= MOST_MEMBERS:
        raise InputError(f"a site has up to {MOST_MEMBERS} members. Revoke one first.")


def admit(store: Store, member: Member) -> None:
    require_room(own := require_founder(store), member.name)
    members = own.roster.terms.members | {member.id: member}
    _reissue(store, own, replace(own.roster.terms, members=members), own.roster.revoked)
    note_change(store, "site", detail=f"admitted {member.name}")


def require_revocable(store: Store, name: str) -> tuple[Membership, Member]:
    own = require_founder(store)
    if not (member := own.roster.member_named(name)) or member == own.me:
        raise InputError(f"{name} is not another member of this site. `fpedge site` lists them.")
    return own, member


def revoke(store: Store, name: str) -> list[str]:
    """Returns the people who have a finger that was enrolled there."""
    own, member = require_revocable(store, name)
    ledger, terms = Ledger(store, own), own.roster.terms
    theirs = [i for s in store.names(SHARED) for i in ledger.items(s) if i.author == member.id]
    vouched = terms.vouched | {item.digest() for item in theirs}
    _reissue(store, own, replace(terms, vouched=vouched), own.roster.revoked | {member.id})
    note_change(store, "site", detail=f"revoked {member.name}")
    return sorted({item.name for item in theirs if item.kind == FINGER})


def is_news(own: Membership, published: bytes, envelope: Envelope) -> bool:
    ours = own.roster
    later = (envelope.version, published) > (ours.version, ours.published)
    return later or not envelope.revoked <= ours.revoked


def take_in(store: Store, published: bytes, envelope: Envelope) -> None:
    """A roster that forgets a revocation comes from a desk that was restored from a backup.

    Doors refuse it, and the desk, once it hears theirs, issues one that holds both.
    """
    own = Membership.required(store)
    if own.id in envelope.revoked:  # it would hear of no more deletions
        Ledger(store, own).keep_only(lambda _: False)
        leave(store, "revoked, so everyone was deleted from this door")
        return
    ours, theirs = own.roster, Roster.opened(published, envelope, own.secrets)
    if not (theirs and is_news(own, published, envelope)):
        return
    if not own.is_founder:
        if theirs.revoked >= ours.revoked and theirs.version >= ours.version:
            _adopt(store, own, theirs)
        return
    revoked, members = ours.revoked | theirs.revoked, ours.terms.members | theirs.terms.members
    if theirs.revoked == revoked and members.keys() - revoked == theirs.terms.members.keys():
        _adopt(store, own, theirs)
    else:
        terms = Terms(members, ours.terms.naming, ours.terms.vouched | theirs.terms.vouched)
        _reissue(store, own, terms, revoked, theirs.version)


def _reissue(
    store: Store, own: Membership, terms: Terms, revoked: frozenset[str], after: int = 0
) -> None:
    members = {name: one for name, one in terms.members.items() if name not in revoked}
    version = max(own.roster.version, after) + 1
    _adopt(store, own, Roster.issue(own.secrets, version, revoked, replace(terms, members=members)))


def _adopt(store: Store, own: Membership, roster: Roster) -> None:
    (now := replace(own, roster=roster)).keep(store)
    if gone := roster.revoked - own.roster.revoked:
        Ledger(store, now).keep_only(
            lambda item: item.author not in gone or item.is_trusted(roster)
        )
        confirmations.strike(store, lambda door, _: door in gone)
