"""May this person pass this door, now?"""

from datetime import UTC, datetime, timedelta
from itertools import product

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
        "wardens": Group("Wardens", ("front",), lockdown=True),
        "tellers": Group("Tellers", pin=True),
        "drivers": Group("Drivers", ("front/garage",)),
    },
    schedules={
        "days": Schedule("Days", "mon-fri 08:00-18:00"),
        "nights": Schedule("Nights", "daily 22:00-02:00"),
        "feasts": Schedule("Feasts", "holidays 10:00-14:00"),
        "guarded": Schedule("Guarded", "mon-fri 08:00-18:00", pin=True),
    },
    holidays=("2027-03-02..2027-03-03",),
)
FRONT, BACK = DoorState("front"), DoorState("back")
MIDDAY, NIGHT, UNSURE = Moment(NOON, True), Moment(NOON + 11 * HOUR, True), Moment(NOON, False)
HOLIDAY = Moment(NOON + 24 * HOUR, True)
LOCKED_DOWN, GUARDED = DoorState("front", lockdown=True), DoorState("front", asks_pin=True)
TWO_OUTPUTS, TO_THE_GARAGE = DoorState("front", outputs=("main", "garage")), {"left-ring": "garage"}


def decided(person, door, now, finger="left-ring", **shown):
    return decide(person, person.credential(finger, **shown), RULES, door, now)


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
        # On a holiday a schedule is shut, unless it names holidays.
        ({}, FRONT, HOLIDAY, Reason.ALLOWED),
        ({"schedule": "Days"}, FRONT, HOLIDAY, Reason.OUTSIDE_SCHEDULE),
        ({"schedule": "Feasts"}, FRONT, HOLIDAY, Reason.ALLOWED),
        ({"schedule": "Feasts"}, FRONT, MIDDAY, Reason.OUTSIDE_SCHEDULE),
        # A lockdown admits only by a group that is marked for it, at that group's own doors.
        ({}, LOCKED_DOWN, MIDDAY, Reason.LOCKDOWN),
        ({"groups": ("wardens",)}, LOCKED_DOWN, MIDDAY, Reason.ALLOWED),
        ({"groups": ("wardens",), "end": NOON}, LOCKED_DOWN, MIDDAY, Reason.EXPIRED),
        (
            {"groups": ("everywhere", "wardens")},
            DoorState("back", lockdown=True),
            MIDDAY,
            Reason.OTHER_DOOR,
        ),
        # A door, a group or a schedule may ask for a PIN. A group that asks for none will do.
        ({"pin": "hash"}, GUARDED, MIDDAY, Reason.NEEDS_PIN),
        ({}, GUARDED, MIDDAY, Reason.NO_PIN),
        ({"pin": "hash", "groups": ("tellers",)}, FRONT, MIDDAY, Reason.NEEDS_PIN),
        ({"pin": "hash", "schedule": "Guarded"}, FRONT, MIDDAY, Reason.NEEDS_PIN),
        ({"groups": ("porters", "tellers")}, FRONT, MIDDAY, Reason.ALLOWED),
        ({"groups": ("porters", "tellers")}, BACK, MIDDAY, Reason.NO_PIN),
        # A group that names a door gives only its main output.
        ({"outputs": TO_THE_GARAGE}, TWO_OUTPUTS, MIDDAY, Reason.ALLOWED),
        ({"outputs": TO_THE_GARAGE}, FRONT, MIDDAY, Reason.OTHER_OUTPUT),
        (
            {"outputs": TO_THE_GARAGE, "groups": ("porters",)},
            TWO_OUTPUTS,
            MIDDAY,
            Reason.OTHER_DOOR,
        ),
        ({"outputs": TO_THE_GARAGE, "groups": ("drivers",)}, TWO_OUTPUTS, MIDDAY, Reason.ALLOWED),
        ({"groups": ("drivers",)}, TWO_OUTPUTS, MIDDAY, Reason.OTHER_DOOR),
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


def test_a_pin_follows_a_finger_and_replaces_it_only_for_whoever_was_given_that():
    ada = replace(ADA, pin="hash")
    assert decided(ada, GUARDED, MIDDAY, pin=True).opens
    assert decided(ada, FRONT, MIDDAY, None, pin=True).reason is Reason.NEEDS_FINGER
    assert decided(ada := replace(ada, pin_entry=True), FRONT, MIDDAY, None, pin=True).opens
    assert decided(ada, FRONT, MIDDAY, None).reason is Reason.NEEDS_FINGER
    assert decided(ada, LOCKED_DOWN, MIDDAY, None, pin=True).reason is Reason.LOCKDOWN


def test_someone_elses_credential_opens_nothing():
    assert not decide(ADA, Credential("other", "left-ring", "open"), RULES, FRONT, MIDDAY).opens


people = st.builds(
    Person,
    st.just("key"),
    st.just("Ada"),
    groups=st.sets(st.sampled_from(["everywhere", "absent", *RULES.groups])).map(tuple),
    start=st.sampled_from([None, NOON - 168 * HOUR, NOON]),
    end=st.sampled_from([None, NOON + 168 * HOUR, NOON + 336 * HOUR]),
    schedule=st.sampled_from([None, *RULES.schedules]),
    pin=st.sampled_from([None, "hash"]),
    pin_entry=st.booleans(),
    suspensions=st.sampled_from([frozenset(), frozenset(), frozenset(["hand"])]),
)


@given(people, people)
def test_the_comparison_finds_just_what_the_door_would_newly_allow(before, after):
    times = [NOON + (168 * week + hours) * HOUR for week in range(-2, 3) for hours in (0, 7, 11)]
    moments = [HOLIDAY, *(Moment(time, True) for time in times)]
    doors = [
        DoorState(name, lockdown=lockdown, asks_pin=asks_pin, outputs=("main", "garage"))
        for name, lockdown, asks_pin in product(["front", "back", "cellar"], *[[False, True]] * 2)
    ]
    ways = product(["left-ring", None], ["main", "garage"], [False, True])
    gains = any(
        decided(after, door, now, finger, output=output, pin=pin and bool(after.pin)).opens
        and not decided(
            before, door, now, finger, output=output, pin=pin and bool(before.pin)
        ).opens
        for (finger, output, pin), door, now in product(ways, doors, moments)
    )
    assert widens(before, RULES, after, RULES) == gains
