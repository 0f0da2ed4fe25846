"""Alarms, of duress or a forced door, which stay raised until an owner clears them."""

from fpedge.access.events import Event, Kind
from fpedge.store import Location
from fpedge.store.door_rights import forbidden
from fpedge.store.settings import ALARMS


def raised_alarms(location: Location) -> list[Event]:
    """The last of each kind, duress first."""
    return _in_order(location.read(lambda store: store.setting(ALARMS)))


def clear_alarms(location: Location) -> list[Event]:
    """Returns those that were raised."""
    if not location.may_run_door:
        raise forbidden("clear an alarm")
    with location.open(write=True) as store:
        alarms = _in_order(store.setting(ALARMS))
        store.drop_setting(ALARMS)
        for alarm in alarms:
            store.note(Kind.MENDED, detail=f"cleared the {alarm.event} alarm of {alarm.time}")
    return alarms


def _in_order(alarms: dict[str, Event]) -> list[Event]:
    return sorted(alarms.values(), key=lambda alarm: alarm.event is not Kind.DURESS)
