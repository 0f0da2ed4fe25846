"""A module's touch pin, which saves polling and so spares an optical module's light."""

import time

from fpedge_sensors.gpio import Input
from fpedge_sensors.gpio_headers import PinError
from fpedge_sensors.reader import POLL_SECONDS

DISTRUST_SECONDS = 1.0  # pins have been seen to stop firing, so the module is still asked


class Wake:
    def __init__(self, gpio: int | None, active_high: bool) -> None:
        try:
            self.pin = None if gpio is None else Input(gpio, active_high)
        except PinError as error:
            raise PinError(f"cannot use GPIO {gpio} as the wake pin: {error}") from error

    def rest(self, deadline: float) -> None:
        """Until a finger is worth looking for again."""
        if self.pin is None or self.pin.is_active:  # rain can hold it active
            time.sleep(POLL_SECONDS)
        else:
            self.pin.wait_for_active(min(DISTRUST_SECONDS, deadline - time.monotonic()))

    def close(self) -> None:
        if self.pin:
            self.pin.close()
