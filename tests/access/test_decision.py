"""May this person pass this door, now?"""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from fpedge.access.comparison import widens
from fpedge.access.decision import Reason, decide
from fpedge.access.model import Credential, DoorState, Group, Moment, Person, Rules, Schedule

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)  # a Monday
SECOND, HOUR = timedelta(seconds=1), timedelta(hours=1)
ADA = Person("key", "Ada", ("everywhere",))
RULES = Rules(
    groups={
        "porters": Group("Porters", ("Front",)),
        "cleaners": Group("Cleaners", ("front", "back"), "Nights"),
        "stranded": Group("Stranded", (), "absent"),
    },
    schedules={
        "days": Schedule("Days", "mon-fri 08:00-18:00"),
        "nights": Schedule("Nights", "daily 22:00-02:00"),
    },
)
FRONT, BACK = DoorState("front"), DoorState("back")
MIDDAY, NIGHT, UNSURE = Moment(NOON, True), Moment(NOON + 11 * HOUR, True), Moment(NOON, False)


def decided(person, door, now):
    return decide(person, person.credential("left-ring"), RULES, door, now)


@pytest.mark.parametrize(
    ("limits", "door", "now", "reason"),
    [
        ({}, FRONT, MIDDAY, Reason.ALLOWED),
        # Whoever made a suspension, it holds.
        ({"suspensions": {"hand"}}, FRONT, MIDDAY, Reason.SUSPENDED),
        ({"suspensions": {"absence"}}, FRONT, MIDDAY, Reason.SUSPENDED),
        # Access includes its start, and not its end.
        ({"start": NOON}, FRONT, MIDDAY, Reason.ALLOWED),
        ({"start": NOON + SECOND}, FRONT, MIDDAY, Reason.NOT_STARTED),
        ({"end": NOON + SECOND}, FRONT, MIDDAY, Reason.ALLOWED),
        ({"end": NOON}, FRONT, MIDDAY, Reason.EXPIRED),
        # Any one group will do, for its own doors and hours.
        ({"groups": ()}, FRONT, MIDDAY, Reason.OTHER_DOOR),
        ({"groups": ("porters",)}, FRONT, MIDDAY, Reason.ALLOWED),
        ({"groups": ("porters",)}, BACK, MIDDAY, Reason.OTHER_DOOR),
        ({"groups": ("cleaners", "porters")}, FRONT, MIDDAY, Reason.ALLOWED),
        ({"groups": ("cleaners", "porters")}, BACK, MIDDAY, Reason.OUTSIDE_SCHEDULE),
        ({"groups": ("cleaners", "porters")}, BACK, NIGHT, Reason.ALLOWED),
        # Their own schedule holds as well.
        ({"schedule": "Days"}, FRONT, MIDDAY, Reason.ALLOWED),
        ({"schedule": "Days", "groups": ("cleaners",)}, FRONT, NIGHT, Reason.OUTSIDE_SCHEDULE),
        # A time that is not trusted is the earliest that it can be.
        ({}, FRONT, UNSURE, Reason.ALLOWED),
        ({"schedule": "Days"}, FRONT, UNSURE, Reason.TIME_UNKNOWN),
        ({"end": NOON}, FRONT, UNSURE, Reason.EXPIRED),
        ({"end": NOON + HOUR}, FRONT, Moment(NOON, False, NOON + HOUR), Reason.EXPIRED),
        ({"start": NOON + HOUR}, FRONT, Moment(NOON, False, NOON + HOUR), Reason.NOT_STARTED),
        # What is missing, unreadable or out of date gives nothing.
        ({"groups": ("absent",)}, FRONT, MIDDAY, Reason.OTHER_DOOR),
        ({"groups": ("stranded",)}, FRONT, MIDDAY, Reason.OUTSIDE_SCHEDULE),
        ({"schedule": "absent"}, FRONT, MIDDAY, Reason.OUTSIDE_SCHEDULE),
        ({"unreadable": ("until",)}, FRONT, MIDDAY, Reason.UNREADABLE),
        ({}, DoorState("front", awaiting_site=True), MIDDAY, Reason.AWAITING_SITE),
        # A finger's role.
        ({"roles": {"left-ring": "signal"}}, FRONT, MIDDAY, Reason.SIGNAL_ONLY),
        ({"roles": {"left-thumb": "signal"}}, FRONT, MIDDAY, Reason.ALLOWED),
    ],
)
def test_the_table_of_cases(limits, door, now, reason):
    decision = decided(replace(ADA, **limits), door, now)
    assert (decision.reason, decision.opens) == (reason, reason is Reason.ALLOWED)
    assert not decision.duress


def test_duress_is_raised_whether_or_not_the_door_opens():
    ada = replace(ADA, roles={"left-ring": "duress"})
    assert decided(ada, FRONT, MIDDAY) == (Reason.ALLOWED, True)
    assert decided(replace(ada, end=NOON), FRONT, MIDDAY) == (Reason.EXPIRED, True)


def test_someone_elses_credential_opens_nothing():
    assert not decide(ADA, Credential("other", "left-ring", "open"), RULES, FRONT, MIDDAY).opens


people = st.builds(
    Person,
    st.just("key"),
    st.just("Ada"),
    groups=st.sets(st.sampled_from(["everywhere", "absent", *RULES.groups])).map(tuple),
    start=st.sampled_from([None, NOON - 168 * HOUR, NOON]),
    end=st.sampled_from([None, NOON + 168 * HOUR, NOON + 336 * HOUR]),
    schedule=st.sampled_from([None, "days", "nights"]),
    suspensions=st.sampled_from([frozenset(), frozenset(), frozenset(["hand"])]),
)


@given(people, people)
def test_the_comparison_finds_just_what_the_door_would_newly_allow(before, after):
    times = [NOON + (168 * week + hours) * HOUR for week in range(-2, 3) for hours in (0, 7, 11)]
    gains = any(
        decided(after, door, now).opens and not decided(before, door, now).opens
        for door in (FRONT, BACK, DoorState("cellar"))
        for now in (Moment(time, True) for time in times)
    )
    assert widens(before, RULES, after, RULES) == gains
