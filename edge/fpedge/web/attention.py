"""What an owner should look at soon, as the home page lists it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

from fpedge.access.dates import describe_end
from fpedge.admin.doctor import check_backup
from fpedge.admin.people_search import Query, matching
from fpedge.store import Repository, score_trends
from fpedge.store.settings import HAS_HELD_PEOPLE, LAST_BACKUP, STANDING
from fpedge.web.person_form import address
from fpedge.web.wording import counted, finger_name, when

if TYPE_CHECKING:
    from fpedge.sync.peer import Peer

SOON = timedelta(days=7)
MOST_NAMED = 3  # of each kind


@dataclass(frozen=True)
class Concern:
    text: str
    action: str  # what following its link lets them do
    view: str
    arguments: dict[str, str] = field(default_factory=dict)
    for_owners: bool = False


def concerns(store: Repository, peer: Peer | None) -> list[Concern]:
    if not store.setting(HAS_HELD_PEOPLE):
        return [Concern("Nobody can open the door yet.", "Add the first person", ".new_person")]
    return [*_doors_behind(store, peer), *_struggling(store), *_ending(store), *_backup(store)]


def _doors_behind(store: Repository, peer: Peer | None) -> Iterator[Concern]:
    if not store.setting(STANDING).in_site:
        return
    from fpedge.admin.site import members

    for member in members(store, peer):
        if member.unconfirmed:
            changes = counted(len(member.unconfirmed), "change")
            text = f"{member.name} has not confirmed {changes}, and may still let someone in."
            yield Concern(text, "See the site", ".site", for_owners=True)
        elif peer and not member.desk and member.state in ("behind", "away"):
            text = f"{member.name} is {member.state}, so it may lack the latest changes."
            yield Concern(text, "See the site", ".site", for_owners=True)


def _struggling(store: Repository) -> Iterator[Concern]:
    falling = score_trends.falling(store)
    for key, finger in falling[:MOST_NAMED]:
        name, values = store.directory.name(key), {"name": address(key), "finger": finger}
        text = f"The {finger_name(finger)} of {name} is matching less and less well."
        yield Concern(text, "Enrol it again", ".enrol_form", values)
    if len(falling) > MOST_NAMED:
        text = f"{counted(len(falling) - MOST_NAMED, 'more finger')} may soon be refused."
        yield Concern(text, "See the log", ".log", {"event": "falling"}, for_owners=True)


def _ending(store: Repository) -> Iterator[Concern]:
    keys = matching(store, Query(suspended=False, ends_within=SOON))
    if len(keys) > MOST_NAMED:
        text = f"The access of {len(keys):,} people ends within a week."
        yield Concern(text, "See who", ".people", {"show": "ending"})
        return
    for person in filter(None, map(store.person, keys)):
        if person.end:
            text = f"{person.name} may enter only until {describe_end(person.end)}."
            yield Concern(text, "Open their page", ".person", {"name": address(person.key)})


def _backup(store: Repository) -> Iterator[Concern]:
    if check_backup(store).status != "ok":
        last = store.setting(LAST_BACKUP)
        text = f"The last backup was made {when(last)}." if last else "There is no backup yet."
        yield Concern(text, "Download one", ".backup", for_owners=True)
