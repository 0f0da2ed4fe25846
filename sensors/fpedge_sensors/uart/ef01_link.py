"""Commands and answers with an EF01 module, over a wire that loses and garbles bytes."""

import time
from dataclasses import dataclass, field

from fpedge_sensors.errors import (
    DamagedImageError,
    ReaderError,
    RefusedImageError,
    SilenceError,
    SwappedError,
    garbling_module,
    silent_module,
)
from fpedge_sensors.reader import ATTEMPTS
from fpedge_sensors.transfer import Layout, Transfer
from fpedge_sensors.uart.ef01_packets import Code, Kind, Op, Packet, Parser
from fpedge_sensors.uart.line import Line, drain

ANSWER_SECONDS = 1.2  # an optical module takes up to 1 for a picture
OPTIONAL_SECONDS = 0.25  # for a command that other dialects may ignore
MOST_ASKINGS = 12  # of such a command. They outlast a module's deafness after a setting
GAP_SECONDS = 0.6  # of silence within an image
LARGEST_IMAGE = 512 * 512 // 2


@dataclass
class Ef01Link:
    line: Line
    baud: int
    address: int
    password: int = field(repr=False)
    faults: int = 0  # answers and images that had to be asked for again

    def __post_init__(self) -> None:
        self._parser = Parser()
        self._arrived: list[Packet] = []

    def greet(self, patience: float) -> bool | None:
        """Whether the module accepts our password; None if nothing answers."""
        answer = self.ask_once(Op.VERIFY_PASSWORD, self.password.to_bytes(4, "big"), patience)
        return None if answer is None or answer[0] == Code.BAD_PACKET else answer[0] == Code.OK

    def ask_once(self, op: Op, arguments: bytes, patience: float) -> bytes | None:
        """The answer: a code, then any results."""
        self._parser, self._arrived = Parser(), []
        self.line.send(Packet(self.address, Kind.COMMAND, bytes([op]) + arguments).to_bytes())
        until = time.monotonic() + patience
        while packet := self._next(until):
            if packet.kind == Kind.ANSWER:
                return packet.payload
        return None

    def ask(self, op: Op, arguments: bytes = b"") -> bytes:
        for _ in range(ATTEMPTS):
            answer = self.ask_once(op, arguments, ANSWER_SECONDS)
            restarted = answer and answer[0] == Code.PASSWORD_FIRST and op != Op.VERIFY_PASSWORD
            if answer and answer[0] != Code.BAD_PACKET and not restarted:
                return answer
            self.faults += 1
            drain(self.line)
            if restarted:
                self.require_password()
        raise silent_module(self.line.name)

    def ask_optional(self, op: Op, least: int = 1) -> bytes | None:
        """The results of a command that not every dialect has: empty if refused, None if ignored.

        One refusal may be of a garbled command, and fewer than `least` bytes may be a late answer
        to another. Silence counts only while the line is sound.
        """
        refusals = silences = 0
        for _ in range(MOST_ASKINGS):
            answer = self.ask_once(op, b"", OPTIONAL_SECONDS)
            if answer and answer[0] == Code.OK and len(answer) > least:
                return answer[1:]
            if answer and answer[0] == Code.PASSWORD_FIRST:
                self.require_password()
            elif answer:
                refusals += 1
            elif not self._parser.has_scraps() and self.greet(OPTIONAL_SECONDS):
                silences += 1
            if refusals == 2:
                return b""
            if silences == ATTEMPTS:
                return None
        raise garbling_module(self.line.name)

    def require(self, op: Op, arguments: bytes = b"") -> bytes:
        """The results of a command that must succeed."""
        answer = self.ask(op, arguments)
        if answer[0] != Code.OK:
            raise refusal(op, answer[0])
        return answer[1:]

    def require_password(self) -> None:
        for _ in range(ATTEMPTS):
            if self.ask(Op.VERIFY_PASSWORD, self.password.to_bytes(4, "big"))[0] == Code.OK:
                return
            drain(self.line)  # that may have been a late answer to something else
        raise SwappedError(
            f"the module on {self.line.name} no longer accepts its password: it may have been "
            "swapped. Check it, then run `fpedge reader pair`."
        )

    def upload(self, layout: Layout, transfer: Transfer) -> bytes:
        """The image's bytes. Only their count can show that a whole packet was lost."""
        try:
            code = self.ask(Op.UPLOAD_IMAGE)[0]
        except SilenceError:
            if self.greet(OPTIONAL_SECONDS):
                raise RefusedImageError(self.line.name, "it ignores the request") from None
            raise
        if code != Code.OK:
            raise RefusedImageError(self.line.name, f"code {code:02X}")
        self._parser.skipped, image = 0, bytearray()
        deadline = time.monotonic() + 2 + 4 * 10 * layout.length / self.baud  # 4 times the line's
        while packet := self._next(min(time.monotonic() + GAP_SECONDS, deadline)):
            image += packet.payload
            stray = packet.kind not in (Kind.DATA, Kind.LAST_DATA) or packet.address != self.address
            if self._parser.skipped or stray or len(image) > LARGEST_IMAGE:
                break
            if packet.kind == Kind.LAST_DATA:
                return bytes(image)
            transfer.arrived(image, layout)
        drain(self.line, GAP_SECONDS / 2)
        raise DamagedImageError("a packet was corrupt" if packet else "it stopped short")

    def _next(self, until: float) -> Packet | None:
        while not self._arrived:
            if not (data := self.line.receive(until=until)):
                return None
            self._arrived = self._parser.feed(data)
        return self._arrived.pop(0)


def refusal(op: Op, code: int) -> ReaderError:
    meaning = next((known.name for known in Code if known == code), "no known meaning")
    words = f"{op.name} with code {code:02X} ({meaning})".replace("_", " ").lower()
    return ReaderError(f"the module answered {words}. Switch it off and on, and try again.")
