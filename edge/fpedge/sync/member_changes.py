"""Found a site, change who is in it, and take in a newer member list."""

import secrets

from msgspec.structs import replace

from fpedge.access.events import Kind
from fpedge.access.model import place_of
from fpedge.errors import InputError
from fpedge.store import Repository, doors
from fpedge.store.contents import GROUP, SCHEDULED, SHARED
from fpedge.store.engine.cipher import KEY_BYTES
from fpedge.store.settings import MEMBERSHIP, SETTING, STANDING, Standing
from fpedge.sync import confirmations, projection
from fpedge.sync.changes import FINGER
from fpedge.sync.ledger import Ledger
from fpedge.sync.members import (
    MOST_MEMBERS,
    PROTOCOL,
    Envelope,
    Member,
    MemberList,
    Secrets,
    Terms,
)
from fpedge.sync.membership import Broker, Membership
from fpedge.sync.newer_rules import newer_rules


def found(store: Repository, name: str, desk: bool, broker: Broker) -> None:
    own = Secrets.fresh()
    me = own.member(name, desk)
    terms = Terms({me.id: me}, secrets.token_bytes(KEY_BYTES))
    enter(
        store,
        Membership(me.signing, own, me.id, broker, MemberList.issue(own, 1, frozenset(), terms)),
    )


def enter(store: Repository, own: Membership) -> None:
    """Whoever is here becomes the site's. Where both have a group or a field, the site's holds."""
    require_free(store)
    former = store.setting(STANDING).door
    for key, group in store.rules().groups.items():
        places = tuple(_renamed(place, former, own.me.name) for place in group.doors)
        store.set_value(GROUP, key, replace(group, doors=places))
    # The site may mean other hours by a schedule's name.
    if not own.is_founder and doors.scheduled_holds(store, key := doors.key_of(former)):
        store.drop(SCHEDULED, key)
        store.note(Kind.DOOR, detail="hold on no schedule, since the door has joined a site")
    doors.rename(store, former, own.me.name)
    own.keep(store)
    store.set_setting(STANDING, Standing(own.me.name, own.me.desk))
    Ledger(store, own).share_protocol(own.id, PROTOCOL)
    Ledger(store, own, yielding=True).share_missing()
    store.require_whole()
    store.note(Kind.SITE, detail=f"joined as {own.me.name}")


def _renamed(place: str, former: str, door: str) -> str:
    if place.casefold() == former.casefold():
        return door
    own, _, output = place.rpartition("/")
    return place_of(door, output) if "/" in place and own.casefold() == former.casefold() else place


def require_free(store: Repository) -> None:
    if own := Membership.of(store):
        raise InputError(f"this store is already {own.me.name} of a site. Run `fpedge site leave`.")


def leave(store: Repository, why: str) -> None:
    """The door keeps its name, so groups that name it still let their members in."""
    store.abandon_all(SHARED)
    doors.keep_only_own(store)
    store.drop(SETTING, MEMBERSHIP)
    store.drop_setting(confirmations.UNCONFIRMED)
    store.drop_setting(projection.UNREADABLE)
    store.set_setting(STANDING, replace(store.setting(STANDING), desk=False, left=True))
    store.note(Kind.SITE, detail=why)


def require_founder(store: Repository) -> Membership:
    if not (own := Membership.required(store)).is_founder:
        raise InputError("only the desk that created the site can add or revoke. Run this there.")
    return own


def require_room(own: Membership, name: str) -> None:
    if own.member_list.member_named(name):
        raise InputError(f"the site already has a {name}. Use another name, or revoke that one.")
    if len(own.member_list.terms.members) >= MOST_MEMBERS:
        raise InputError(f"a site has up to {MOST_MEMBERS} members. Revoke one first.")


def admit(store: Repository, member: Member, protocol: int) -> None:
    require_room(own := require_founder(store), member.name)
    if protocol < PROTOCOL and (rules := newer_rules(store)):
        raise InputError(f"{member.name} would not enforce {rules}. Upgrade fpedge there first.")
    members = own.member_list.terms.members | {member.id: member}
    _reissue(store, own, replace(own.member_list.terms, members=members), own.member_list.revoked)
    doors.forget(store, member.name)
    store.note(Kind.SITE, detail=f"admitted {member.name}")


def require_revocable(store: Repository, name: str) -> tuple[Membership, Member]:
    own = require_founder(store)
    if not (member := own.member_list.member_named(name)) or member == own.me:
        raise InputError(f"{name} is not another member of this site. `fpedge site` lists them.")
    return own, member


def revoke(store: Repository, name: str) -> list[str]:
    """Remove a member, and return the people who have a finger that was enrolled there."""
    own, member = require_revocable(store, name)
    ledger, terms = Ledger(store, own), own.member_list.terms
    theirs = [i for s in store.names(SHARED) for i in ledger.items(s) if i.author == member.id]
    vouched = terms.vouched | {item.digest() for item in theirs}
    _reissue(store, own, replace(terms, vouched=vouched), own.member_list.revoked | {member.id})
    doors.forget(store, member.name)
    store.note(Kind.SITE, detail=f"revoked {member.name}")
    return sorted({store.directory.name(item.subject) for item in theirs if item.kind == FINGER})


def is_news(own: Membership, published: bytes, envelope: Envelope) -> bool:
    ours = own.member_list
    later = (envelope.version, published) > (ours.version, ours.published)
    return later or not envelope.revoked <= ours.revoked


def take_in(store: Repository, published: bytes, envelope: Envelope) -> None:
    """A member list that forgets a revocation comes from a desk that was restored from a backup.

    Doors refuse it, and the desk, once it hears theirs, issues one that holds both.
    """
    own = Membership.required(store)
    if own.id in envelope.revoked:  # it would hear of no more deletions
        Ledger(store, own).keep_only(lambda _: False)
        leave(store, "revoked, so everyone was deleted from this door")
        return
    ours, theirs = own.member_list, MemberList.opened(published, envelope, own.secrets)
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
    store: Repository, own: Membership, terms: Terms, revoked: frozenset[str], after: int = 0
) -> None:
    members = {name: one for name, one in terms.members.items() if name not in revoked}
    version = max(own.member_list.version, after) + 1
    _adopt(
        store, own, MemberList.issue(own.secrets, version, revoked, replace(terms, members=members))
    )


def _adopt(store: Repository, own: Membership, member_list: MemberList) -> None:
    (now := replace(own, member_list=member_list)).keep(store)
    if gone := member_list.revoked - own.member_list.revoked:
        Ledger(store, now).keep_only(
            lambda item: item.author not in gone or item.is_trusted(member_list)
        )
        confirmations.confirm(store, lambda door, _: door in gone)
