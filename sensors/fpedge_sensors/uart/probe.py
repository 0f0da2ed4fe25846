"""Find a module's family and baud rate, with greetings that change nothing in it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fpedge_sensors.errors import ReaderError, SilenceError
from fpedge_sensors.memory import Memory
from fpedge_sensors.reader import Reader
from fpedge_sensors.spec import Spec
from fpedge_sensors.uart import ef01_packets, gt_packets, ports
from fpedge_sensors.uart.ef01 import Ef01Reader
from fpedge_sensors.uart.ef01_link import Ef01Link
from fpedge_sensors.uart.gt import GtReader
from fpedge_sensors.uart.gt_link import GtLink
from fpedge_sensors.uart.line import Line, drain
from fpedge_sensors.uart.wake import Wake

USUAL_BAUDS = (57600, 115200, 9600, 19200, 38400)
RARE_BAUDS = tuple(baud for baud in ef01_packets.BAUDS if baud not in USUAL_BAUDS)
QUICK_SECONDS = 0.1
# Seconds to wait, and rates. Some modules ignore a first command and garble a second.
ROUNDS = (
    (QUICK_SECONDS, USUAL_BAUDS),
    (QUICK_SECONDS, USUAL_BAUDS + RARE_BAUDS),
    (0.25, USUAL_BAUDS),
)


def credentials(spec: Spec, memory: Memory) -> list[list[int]]:
    """Addresses and passwords to try: the spec's, or else those that we set and the factory's."""
    address, password = ef01_packets.FACTORY
    if spec.address is None and spec.password is None:
        return [*memory.credentials, [address, password]]
    return [[address if spec.address is None else spec.address, spec.password or password]]


def connect(line: Line, spec: Spec, known: list[list[int]]) -> Reader:
    drain(line)
    for family, baud, patience in _greetings(spec):
        line.set_baud(baud)
        if family == "ef01" and (link := _greet_ef01(line, baud, known, patience)):
            with _wake_pin(spec, "low") as wake:
                return Ef01Reader(link, wake, spec.size)
        if family == "gt" and (gt := GtLink(line, baud)).greet(patience):
            with _wake_pin(spec, "high") as wake:
                return GtReader(gt, wake, spec.baud, spec.size)
    if ports.is_console(line.name):
        raise SilenceError(
            f"{line.name} is the serial console. Turn the login shell off in raspi-config, "
            "under Interface Options, and reboot."
        )
    raise SilenceError(
        f"no reader answers on {line.name} at any baud rate. Check its power, "
        "that TX and RX are crossed, that no console uses the port, and the module's address."
    )


@contextmanager
def _wake_pin(spec: Spec, usual_level: str) -> Iterator[Wake]:
    """It is released only if the block fails: a reader closes its own."""
    wake = Wake(spec.wake, (spec.wake_active or usual_level) == "high")
    with ExitStack() as on_failure:
        on_failure.callback(wake.close)
        yield wake
        on_failure.pop_all()


def _greetings(spec: Spec) -> Iterator[tuple[str, int, float]]:
    """Each family at each of its rates, with the seconds to wait, and the expected ones between."""
    for patience, bauds in ROUNDS:
        for baud in dict.fromkeys([spec.baud or bauds[0], *bauds]):
            for family in ("ef01", "gt") if baud in gt_packets.BAUDS else ("ef01",):
                yield from (("ef01", rate, QUICK_SECONDS) for rate in spec.expect)
                yield family, baud, patience


def _greet_ef01(line: Line, baud: int, known: list[list[int]], patience: float) -> Ef01Link | None:
    refused = False
    for address, password in known:
        link = Ef01Link(line, baud, address, password)
        accepted = link.greet(patience)
        if accepted:
            return link
        refused |= accepted is not None
    if refused:
        raise ReaderError(
            f"the module on {line.name} refuses the password. "
            f"Give it as --reader '{line.name}?password=12345678'."
        )
    return None
