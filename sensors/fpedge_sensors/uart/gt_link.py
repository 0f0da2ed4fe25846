"""Commands and answers with a GT module, which forgets its baud rate when it restarts."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from fpedge_sensors.errors import silent_module
from fpedge_sensors.reader import ATTEMPTS
from fpedge_sensors.uart.gt_packets import BAUDS, DATA_START, Op, Packet, take_packet, unwrap_data
from fpedge_sensors.uart.line import Line, drain

ANSWER_SECONDS = 1.5
GAP_SECONDS = 0.6
SWITCH_SECONDS = 0.05


@dataclass
class GtLink:
    line: Line
    baud: int
    faults: int = 0  # answers and images that had to be asked for again
    restarted: bool = False

    def __post_init__(self) -> None:
        self._pending = bytearray()

    def greet(self, patience: float) -> bool:
        return self._ask_once(Packet(Op.OPEN), patience) is not None

    def ask(self, op: Op, parameter: int = 0) -> Packet:
        for _ in range(ATTEMPTS):
            if answer := self._ask_once(Packet(op, parameter), ANSWER_SECONDS):
                return answer
            self.faults += 1
            drain(self.line)
            self._look_at_power_on_rate()
        raise silent_module(self.line.name)

    def switch_baud(self, baud: int) -> None:
        """Ends at whichever of the two rates the module then answers at."""
        self._ask_once(Packet(Op.SET_BAUD, baud), ANSWER_SECONDS)
        time.sleep(SWITCH_SECONDS)
        for rate in [baud, self.baud] * ATTEMPTS:
            self.baud = rate
            self.line.set_baud(rate)
            if self.greet(0.25):
                return

    def data(
        self, size: int, arrived: Callable[[bytearray], None] = lambda _: None
    ) -> bytes | None:
        """The data packet that follows an answer, due to hold `size` bytes; None unless whole.

        `arrived` gets its contents so far, which no checksum has vouched for yet.
        """
        deadline = time.monotonic() + 2 + 3 * 10 * size / self.baud
        due = len(DATA_START) + size + 2
        while len(self._pending) < due or unwrap_data(bytes(self._pending[:due])) is None:
            more = self.line.receive(until=min(time.monotonic() + GAP_SECONDS, deadline))
            if not more:
                break
            self._pending += more
            if self._pending.startswith(DATA_START):
                arrived(self._pending[len(DATA_START) :])
        data = unwrap_data(bytes(self._pending[:due])) or unwrap_data(bytes(self._pending))
        if data is None:
            self.faults += 1
            drain(self.line)
        return data

    def _ask_once(self, command: Packet, patience: float) -> Packet | None:
        self._pending.clear()
        self.line.send(command.to_bytes())
        until = time.monotonic() + patience
        while data := self.line.receive(until=until):
            self._pending += data
            while answer := take_packet(self._pending):
                if answer.op in (Op.ACK, Op.NACK):
                    return answer
        return None

    def _look_at_power_on_rate(self) -> None:
        wanted = self.baud
        self.line.set_baud(BAUDS[0])
        if wanted != BAUDS[0] and self.greet(0.25):
            self.baud, self.restarted = BAUDS[0], True
            self.switch_baud(wanted)
        self.line.set_baud(self.baud)
