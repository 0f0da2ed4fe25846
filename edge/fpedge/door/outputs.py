"""The relay, lights, buzzer, exit button and door contact, on gpiozero."""

import time
import warnings
from collections.abc import Callable
from threading import Lock
from typing import Any

from fpedge.door.config import Config, Switch
from fpedge.errors import FpedgeError, require_extra

PRESS_SECONDS = 0.05  # that the exit button is held for: a long wire picks up shorter spikes
# Seconds on, seconds off, and how often.
SIGNALS: dict[str, dict[str, tuple[float, float, int]]] = {
    "opened": {"green": (1.5, 0, 1), "buzzer": (0.15, 0, 1)},
    "signal": {"green": (0.15, 0.15, 2), "buzzer": (0.15, 0, 1)},
    "retry": {"red": (0.15, 0, 1)},
    "unknown": {"red": (1, 0, 1), "buzzer": (0.08, 0.08, 2)},
    "denied": {"red": (1, 0, 1), "buzzer": (0.08, 0.08, 2)},
    "paused": {"red": (0.15, 0.15, 5), "buzzer": (0.08, 0.08, 3)},
    "held_open": {"buzzer": (0.5, 0.5, 10)},
}


class Outputs:
    """Every output is off from the moment that it is claimed."""

    def __init__(self, config: Config) -> None:
        self.config, self._mutex = config, Lock()
        self._devices: dict[str, Any] = {}
        self._open_since: float | None = None
        self._reported = False
        if config.pins():
            self._claim()

    def unlock(self) -> None:
        """A thread of its own ends the pulse, whatever becomes of the caller."""
        if self.config.relay:
            self._blink("relay", self.config.relay.seconds, 0, 1)

    def show(self, signal: str) -> None:
        for name, pattern in SIGNALS.get(signal, {}).items():
            self._blink(name, *pattern)

    def on_exit_button(self, pressed: Callable[[], None]) -> None:
        if button := self._devices.get("exit_button"):
            button.when_held = pressed

    def is_unlocked(self) -> bool:
        with self._mutex:
            return "relay" in self._devices and bool(self._devices["relay"].value)

    def is_ajar(self) -> bool | None:
        with self._mutex:
            return not contact.is_active if (contact := self._devices.get("contact")) else None

    def newly_held_open(self) -> bool:
        if not (self.config.contact and self.is_ajar()):
            self._open_since, self._reported = None, False
            return False
        self._open_since = self._open_since or time.monotonic()
        was = self._reported
        self._reported = time.monotonic() - self._open_since >= self.config.contact.held_seconds
        return self._reported and not was

    def close(self) -> None:
        with self._mutex:
            devices, self._devices = self._devices, {}
            for device in devices.values():
                if hasattr(device, "off"):
                    device.off()
        for device in devices.values():
            device.close()

    def _blink(self, name: str, on: float, off: float, times: int) -> None:
        with self._mutex:
            if device := self._devices.get(name):
                device.blink(on, off, times)

    def _claim(self) -> None:
        require_extra("door", "a pin", "gpiozero")
        import gpiozero

        for name, pin in self.config.pins().items():
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # about each back end that it tries
                    self._devices[name] = (
                        gpiozero.Button(
                            pin.gpio, pull_up=pin.active == "low", hold_time=PRESS_SECONDS
                        )
                        if isinstance(pin, Switch)
                        else gpiozero.DigitalOutputDevice(
                            pin.gpio, active_high=pin.active == "high"
                        )
                    )
            except Exception as error:  # each back end has its own
                self.close()
                raise FpedgeError(
                    f"cannot use `{name}.gpio` {pin.gpio}: {error}. Check that python3-lgpio is "
                    "installed and in reach, that you are in the group gpio, and the pin is free."
                ) from error
