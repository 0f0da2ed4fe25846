"""A module's touch pin, which saves polling and so spares an optical module's light."""

import time

from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import POLL_SECONDS

DISTRUST_SECONDS = 1.0  # pins have been seen to stop firing, so the module is still asked


class Wake:
    def __init__(self, gpio: int | None, active_high: bool) -> None:
        self.pin = None
        if gpio is None:
            return
        try:
            import gpiozero
        except ImportError:
            raise ReaderError('a wake pin needs gpiozero. Run: pip install ".[door]"') from None
        try:
            self.pin = gpiozero.DigitalInputDevice(gpio, pull_up=not active_high)
        except (gpiozero.GPIOZeroError, OSError) as error:
            raise ReaderError(f"cannot use GPIO {gpio}: {error}. Check the number.") from error

    def rest(self, deadline: float) -> None:
        """Until a finger is worth looking for again."""
        if self.pin is None or self.pin.is_active:  # rain can hold it active
            time.sleep(POLL_SECONDS)
        else:
            self.pin.wait_for_active(max(min(DISTRUST_SECONDS, deadline - time.monotonic()), 0))

    def close(self) -> None:
        if self.pin:
            self.pin.close()
