"""The door of an open store: its mode, its alarms, and opening it with no finger."""

from datetime import timedelta

from fpedge.access.events import Event
from fpedge.access.model import MAIN
from fpedge.admin import alarms
from fpedge.admin import door as admin
from fpedge.admin.door_status import DoorStatus
from fpedge.api import arguments
from fpedge.api.arguments import flag, name, optional
from fpedge.api.connection import Connection, store_errors
from fpedge.door.requests import learn_outputs, open_any_door


class Door:
    """`door` names one of a site's doors. Without it, this one is meant."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def status(self, door: str | None = None) -> DoorStatus:
        """Its `mode` is normal, held or lockdown."""
        with self._connection.reading() as location:
            return admin.door_status(location, optional(name, door))

    def open(self, *, output: str = MAIN, door: str | None = None) -> None:
        """Have the running service open once. It refuses in a lockdown."""
        with self._connection.reading() as location:
            open_any_door(location, name(output), optional(name, door))

    def hold(
        self, seconds: float | timedelta, *, output: str = MAIN, door: str | None = None
    ) -> DoorStatus:
        """Hold it open for up to a day."""
        length = seconds.total_seconds() if isinstance(seconds, timedelta) else seconds
        length, output, door = arguments.seconds(length), name(output), optional(name, door)
        with self._connection.changing() as location:
            learn_outputs(location, self._connection.named)
            return admin.hold(location, length, output, door)

    def hold_on_schedule(
        self,
        schedule: str | None,
        *,
        unattended: bool = False,
        output: str = MAIN,
        door: str | None = None,
    ) -> DoorStatus:
        """Hold it open in those hours, once someone has come that day. None stops that."""
        schedule, door = optional(name, schedule), optional(name, door)
        with self._connection.changing() as location:
            learn_outputs(location, self._connection.named)
            return admin.hold_on_schedule(location, schedule, flag(unattended), name(output), door)

    def lockdown(self, *, whole_site: bool = False, door: str | None = None) -> DoorStatus:
        """Admit only groups that pass a lockdown. See `unconfirmed` for doors that may lack it."""
        door = optional(name, door)
        with self._connection.changing(urgent=True) as location:
            admin.lock_down(location, flag(whole_site), door)
        with store_errors():
            return admin.door_status(location, door)

    def normal(self, *, whole_site: bool = False, door: str | None = None) -> DoorStatus:
        """End a lockdown and every hold."""
        with self._connection.changing() as location:
            return admin.return_to_normal(location, flag(whole_site), optional(name, door))

    def ask_for_pin(self, wanted: bool, *, door: str | None = None) -> DoorStatus:
        """Whether everyone must give their PIN after their finger."""
        with self._connection.changing() as location:
            return admin.ask_for_pin(location, flag(wanted), optional(name, door))

    def alarms(self) -> list[Event]:
        """Those of duress or a forced door that are raised here."""
        with self._connection.reading() as location:
            return alarms.raised_alarms(location)

    def clear_alarms(self) -> list[Event]:
        """Returns those that were raised."""
        with self._connection.changing() as location:
            return alarms.clear_alarms(location)
