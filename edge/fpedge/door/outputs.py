"""The relays, lights, buzzer, chime, buttons and door contact."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from threading import Lock

from fpedge.access.model import MAIN
from fpedge.door.button import Button
from fpedge.door.config import Config, NamedOutput, Pin, Relay, Switch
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
    "forced": {"buzzer": (0.25, 0.25, 20)},
    "pin": {"green": (0.15, 0.15, 3), "buzzer": (0.05, 0, 1)},
    "wrong_pin": {"red": (1, 0, 1), "buzzer": (0.08, 0.08, 2)},
    "key": {"buzzer": (0.03, 0, 1)},
    "bell": {"chime": (1, 0, 1)},
}
UNWIRED_SECONDS = 3.0  # for which a door with no relay counts as unlocked


class Outputs:
    """Every output is off from the moment that it is claimed, and off when it is released."""

    def __init__(self, config: Config) -> None:
        self.config, self._mutex = config, Lock()
        self._pulsers: dict[str, Pulser] = {}  # by key in the settings
        self._buttons: dict[str, Button] = {}
        self._contact: Input | None = None
        self._locks = {MAIN: ("relay", UNWIRED_SECONDS)}  # by output: its key, and its pulse
        for key, relay in config.relays().items():
            self._locks[relay.name if isinstance(relay, NamedOutput) else MAIN] = key, relay.seconds
        with ExitStack() as stack:
            failures = []  # one pin that cannot be had must not leave another relay on
            for name, pin in config.pins().items():
                try:
                    self._claim(name, pin, stack)
                except PinError as error:
                    failures.append(f"cannot use `{name}.gpio` {pin.gpio}: {error}")
            if failures:
                raise FpedgeError(failures[0])
            if not config.relay:
                self._pulsers["relay"] = Pulser("relay", lambda on: None)
            self._claimed = stack.pop_all()

    def unlock(self, output: str = MAIN) -> None:
        """Start its pulse. A thread of its own ends it, whatever becomes of the caller."""
        key, seconds = self._locks[output]
        self._pulsers[key].pulse(seconds)

    def lock(self, output: str = MAIN) -> None:
        """End its pulse at once."""
        self._pulsers[self._locks[output][0]].stop()

    def hold(self, output: str, seconds: float) -> None:
        """Keep it on for that long from now, beside any pulse."""
        self._pulsers[self._locks[output][0]].hold(seconds)

    def show(self, signal: str) -> None:
        for name, pattern in SIGNALS.get(signal, {}).items():
            if pulser := self._pulsers.get(name):
                pulser.pulse(*pattern)

    def on_press(self, button: str, pressed: Callable[[], None]) -> None:
        if button in self._buttons:
            self._buttons[button].pressed = pressed

    def is_unlocked(self, output: str = MAIN) -> bool:
        return self._pulsers[self._locks[output][0]].is_on

    def is_ajar(self) -> bool | None:
        """None if the door has no contact."""
        with self._mutex:
            return not self._contact.is_active if self._contact else None

    def close(self) -> None:
        for pulser in self._pulsers.values():  # the relays first, before anything that may wait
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
            self._buttons[name] = stack.enter_context(closing(Button(switch)))
