"""The relay, lights, buzzer, exit button and door contact."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from threading import Lock

from fpedge.door.button import Button
from fpedge.door.config import Config, Pin, Relay, Switch
from fpedge.door.pulses import Pulser
from fpedge.errors import FpedgeError
from fpedge_sensors.gpio import Input, Output
from fpedge_sensors.gpio_headers import PinError

# Seconds on, seconds off, and how often.
SIGNALS: dict[str, dict[str, tuple[float, float, int]]] = {
    "opened": {"green": (1.5, 0, 1), "buzzer": (0.15, 0, 1)},
    "relocked": {"green": (0, 0, 0), "red": (1, 0, 1), "buzzer": (0.08, 0.08, 2)},
    "signal": {"green": (0.15, 0.15, 2), "buzzer": (0.15, 0, 1)},
    "retry": {"red": (0.15, 0, 1)},
    "unknown": {"red": (1, 0, 1), "buzzer": (0.08, 0.08, 2)},
    "denied": {"red": (1, 0, 1), "buzzer": (0.08, 0.08, 2)},
    "paused": {"red": (0.15, 0.15, 5), "buzzer": (0.08, 0.08, 3)},
    "held_open": {"buzzer": (0.5, 0.5, 10)},
}


class Outputs:
    """Every output is off from the moment that it is claimed, and off when it is released."""

    def __init__(self, config: Config) -> None:
        self.config, self._mutex = config, Lock()
        self._pulsers: dict[str, Pulser] = {}
        self._button: Button | None = None
        self._contact: Input | None = None
        self._open_since: float | None = None
        self._reported = False
        with ExitStack() as stack:
            # The relay comes first, so that it is locked even if another pin cannot be had.
            for name, pin in config.pins().items():
                try:
                    self._claim(name, pin, stack)
                except PinError as error:
                    raise FpedgeError(f"cannot use `{name}.gpio` {pin.gpio}: {error}") from error
            self._claimed = stack.pop_all()

    def unlock(self) -> None:
        """Start the relay's pulse. A thread of its own ends it, whatever becomes of the caller."""
        if self.config.relay:
            self._pulsers["relay"].pulse(self.config.relay.seconds)

    def lock(self) -> None:
        """End the relay's pulse at once."""
        if self.config.relay:
            self._pulsers["relay"].stop()

    def show(self, signal: str) -> None:
        for name, pattern in SIGNALS.get(signal, {}).items():
            if pulser := self._pulsers.get(name):
                pulser.pulse(*pattern)

    def on_exit_button(self, pressed: Callable[[], None]) -> None:
        if self._button:
            self._button.pressed = pressed

    def is_unlocked(self) -> bool:
        return "relay" in self._pulsers and self._pulsers["relay"].is_on

    def is_ajar(self) -> bool | None:
        """None if the door has no contact."""
        with self._mutex:
            return not self._contact.is_active if self._contact else None

    def newly_held_open(self) -> bool:
        if not (self.config.contact and self.is_ajar()):
            self._open_since, self._reported = None, False
            return False
        self._open_since = self._open_since or time.monotonic()
        was = self._reported
        self._reported = time.monotonic() - self._open_since >= self.config.contact.held_seconds
        return self._reported and not was

    def close(self) -> None:
        for pulser in self._pulsers.values():  # the relay first, before anything that may wait
            pulser.close()
        with self._mutex:
            self._contact = None
        self._claimed.close()

    def _claim(self, name: str, pin: Pin | Relay | Switch, stack: ExitStack) -> None:
        active_high = pin.active == "high"
        if not isinstance(pin, Switch):
            output = stack.enter_context(closing(Output(pin.gpio, active_high)))
            self._pulsers[name] = stack.enter_context(closing(Pulser(name, output.set)))
            return
        switch = stack.enter_context(closing(Input(pin.gpio, active_high)))
        if name == "contact":
            self._contact = switch
        else:
            self._button = stack.enter_context(closing(Button(switch)))
