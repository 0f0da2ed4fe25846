"""Changes to a store's own place in a site. What needs the broker is in `sync.operations`."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from fpedge.access.events import Kind
from fpedge.errors import InputError
from fpedge.store import Location, Repository
from fpedge.store.settings import STANDING

if TYPE_CHECKING:
    from fpedge.sync.membership import Broker
    from fpedge.sync.peer import Peer


class MemberState(NamedTuple):
    name: str
    desk: bool
    state: str  # here, in step, behind or away
    unconfirmed: list[tuple[str, str]]  # whom or what, and the change
    upgrade: bool  # it runs the first release


def members(store: Repository, peer: Peer | None) -> list[MemberState]:
    """By name. `peer` says who is connected."""
    from fpedge.sync.confirmations import UNCONFIRMED
    from fpedge.sync.ledger import Ledger
    from fpedge.sync.membership import Membership

    own, waiting, states = Membership.required(store), store.setting(UNCONFIRMED), {}
    if peer:
        states = dict.fromkeys(peer.heard_from(), "behind") | dict.fromkeys(
            peer.in_step(), "in step"
        )
    states[own.id], old = "here", Ledger(store, own).to_upgrade
    return sorted(
        MemberState(
            member.name,
            member.desk,
            states.get(key, "away"),
            [(one.user, one.change) for one in waiting if key in one.doors],
            member.name in old,
        )
        for key, member in own.member_list.terms.members.items()
    )


def create_site(location: Location, name: str, desk: bool, broker: Broker) -> None:
    from fpedge.sync.member_changes import found

    with location.open(write=True) as store:
        found(store, name, desk, broker)


def require_joinable(location: Location, bring_people: bool) -> None:
    from fpedge.sync.member_changes import require_free

    with location.open() as store:
        require_free(store)
        if (count := len(store.people())) and not bring_people:
            raise InputError(
                f"{count} person(s) are here, and could open every door of the site. "
                "Add --bring-people, or delete them."
            )


def change_broker(location: Location, broker: Broker) -> None:
    from fpedge.sync.membership import Membership

    with location.open(write=True) as store:
        replace(Membership.required(store), broker=broker).keep(store)


def trust_backup(location: Location) -> None:
    with location.open(write=True) as store:
        if not (standing := store.setting(STANDING)).door:
            raise InputError("this store is in no site, and so awaits none.")
        store.set_setting(STANDING, replace(standing, awaiting=False))
        store.note(Kind.SITE, detail="trusted a backup")


def leave_site(location: Location) -> None:
    from fpedge.sync.member_changes import leave
    from fpedge.sync.membership import Membership

    with location.open(write=True) as store:
        Membership.required(store)
        leave(store, "left")


def site_problems(store: Repository) -> list[str]:
    """People who clash, and changes from other members that this one cannot read."""
    problems = store.directory.clashes()
    if store.setting(STANDING).in_site:
        from fpedge.sync.ledger import Ledger
        from fpedge.sync.membership import Membership
        from fpedge.sync.newer_rules import newer_rules
        from fpedge.sync.projection import UNREADABLE

        old = Ledger(store, Membership.required(store)).to_upgrade
        if old and (rules := newer_rules(store)):
            problems.append(f"{', '.join(old)} does not enforce {rules}. Upgrade fpedge there.")

        problems += [
            f"{store.directory.with_names(text)} cannot be read here, and lets nobody in. "
            "Upgrade fpedge; or set it again, or delete and add it again."
            for text in store.setting(UNREADABLE).values()
        ]
    return problems
