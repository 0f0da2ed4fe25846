"""The duress alarm, which stays raised until an owner clears it."""

from fpedge.access.events import Event, Kind
from fpedge.store import Location
from fpedge.store.settings import ALARM


def raised_alarm(location: Location) -> Event | None:
    return location.read(lambda store: store.setting(ALARM))


def clear_alarm(location: Location) -> Event | None:
    """Returns the alarm that was raised."""
    with location.open(write=True) as store:
        if alarm := store.setting(ALARM):
            store.drop_setting(ALARM)
            store.note(Kind.MENDED, detail=f"cleared the alarm of {alarm.time}")
    return alarm
