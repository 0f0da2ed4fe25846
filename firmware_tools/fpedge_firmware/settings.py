"""A serial module's own settings. Each change is read back."""

import struct
import time
from dataclasses import replace

from fpedge_sensors.errors import ReaderError
from fpedge_sensors.memory import Memory
from fpedge_sensors.reader import Reader
from fpedge_sensors.uart import gt_packets as gt
from fpedge_sensors.uart.ef01 import Ef01Reader
from fpedge_sensors.uart.ef01_link import ANSWER_SECONDS, MOST_ASKINGS, OPTIONAL_SECONDS, Ef01Link
from fpedge_sensors.uart.ef01_packets import (
    BAUD_REGISTER,
    FACTORY,
    PACKET_SIZE_REGISTER,
    PACKET_SIZES,
    Op,
)
from fpedge_sensors.uart.gt import GtReader

SAFE_BAUDS = (9600, 19200, 38400, 57600, 115200)  # that every model takes; faster ones lose modules
FACTORY_BAUD = 57600
FLASH_SECONDS = 0.25
SETTINGS = struct.Struct(">4HI2H")  # status, id, capacity, level, address, packet size, baud


def describe(reader: Reader) -> dict[str, str | int]:
    info = reader.info
    across, down = reader.true_dpi or info.dpi
    facts = {"model": info.model, "sensor": info.sensor, "identity": info.identity or "none"}
    fields: dict[str, str | int] = {**facts, "dpi": f"{across:.0f}x{down:.0f}", **info.details}
    if isinstance(reader, Ef01Reader):
        link = reader.link
        fields["address"] = f"{link.address:08X}"
        fields["password"] = "factory" if link.password == FACTORY[1] else "set"
        fields |= _stored(link)
        if firmware := link.ask_optional(Op.FIRMWARE):
            fields["firmware"] = firmware.strip(b"\0 ").decode("ascii", "replace")
    if isinstance(reader, Ef01Reader | GtReader):
        fields["templates_inside"] = _count_templates(reader)
    return fields


def set_baud(reader: Reader, baud: int) -> bool:
    """True if it is in use now; False if it will be once the module is switched off and on."""
    link = _ef01(reader, "baud rate").link
    if baud not in SAFE_BAUDS:
        raise ReaderError(f"{baud} is not a safe rate. Use one of {SAFE_BAUDS}.")
    # Never sent twice: if the answer is lost, the module may have changed rate already.
    link.ask_once(Op.SET_REGISTER, bytes([BAUD_REGISTER, baud // 9600]), ANSWER_SECONDS)
    time.sleep(FLASH_SECONDS)
    for rate in [baud, link.baud] * (MOST_ASKINGS // 2):
        link.baud = rate
        link.line.set_baud(rate)
        if link.greet(OPTIONAL_SECONDS):
            break
    else:
        raise ReaderError(
            "the module went silent. Switch it off and on; run `fpedge reader recover`."
        )
    stored = baud if link.baud == baud else _stored(link).get("stored_baud")
    if stored is None:
        raise ReaderError(
            "the module does not say whether it will change. Switch it off and on: "
            "it is found at either rate."
        )
    if stored != baud:
        raise ReaderError(f"the module ignores the change. Keep using it at {link.baud} baud.")
    return link.baud == baud


def speed_up(reader: Reader) -> bool:
    """As `set_baud`, to the fastest rate, and with the largest packets if the module takes them."""
    _request_packet_size(_ef01(reader, "baud rate").link, PACKET_SIZES[-1])
    return set_baud(reader, SAFE_BAUDS[-1])


def could_be_faster(reader: Reader) -> bool:
    return isinstance(reader, Ef01Reader) and reader.link.baud < SAFE_BAUDS[-1]


def restore_baud(reader: Reader) -> bool:
    """As `set_baud`, to the factory's rate."""
    if not isinstance(reader, GtReader):
        return set_baud(reader, FACTORY_BAUD)
    reader.link.switch_baud(gt.BAUDS[0])
    return reader.link.baud == gt.BAUDS[0]


def set_packet_size(reader: Reader, size: int) -> None:
    if not _request_packet_size(_ef01(reader, "packet size").link, size):
        raise ReaderError("the module does not confirm the packet size. Any size works as it is.")


def set_credentials(reader: Reader, *, address: int | None, password: int | None) -> None:
    """Both old and new are remembered first, so that a power cut cannot lock anyone out."""
    module = _ef01(reader, "address or password")
    for op, key, value in (
        (Op.SET_ADDRESS, "address", address),
        (Op.SET_PASSWORD, "password", password),
    ):
        if value is None:
            continue
        old, identity = module.link, module.info.identity
        new = replace(old, address=value) if key == "address" else replace(old, password=value)
        memory = Memory.load()
        for link in (old, new):
            pair = [link.address, link.password]
            others = [known for known in memory.credentials if known != pair]
            memory.credentials = others if tuple(pair) == FACTORY else [pair, *others]
        memory.save()
        old.ask_once(op, value.to_bytes(4, "big"), ANSWER_SECONDS)
        time.sleep(FLASH_SECONDS)
        if not any(new.greet(OPTIONAL_SECONDS) for _ in range(MOST_ASKINGS)):
            raise ReaderError(
                f"the module does not confirm its new {key}. Both are remembered: "
                "switch it off and on, then run `fpedge reader show`."
            )
        module.link = new
        module.describe()
        if identity in memory.dpi:
            memory.dpi[str(module.info.identity)] = memory.dpi[identity]
            memory.save()


def wipe(reader: Reader) -> int:
    """Erase what other software enrolled inside a module. Returns how many there were."""
    if not isinstance(reader, Ef01Reader | GtReader):
        raise ReaderError(f"the {reader.info.model} keeps no templates. There is nothing to do.")
    count = _count_templates(reader)
    if isinstance(reader, Ef01Reader):
        reader.link.require(Op.ERASE_TEMPLATES)
    else:
        reader.link.ask(gt.Op.ERASE_TEMPLATES)
    if _count_templates(reader):
        raise ReaderError("templates remain in the module. Switch it off and on, and try again.")
    return count


def _request_packet_size(link: Ef01Link, size: int) -> bool:
    """Whether the module confirms it."""
    link.ask(Op.SET_REGISTER, bytes([PACKET_SIZE_REGISTER, PACKET_SIZES.index(size)]))
    time.sleep(FLASH_SECONDS)
    return _stored(link).get("packet_size") == size


def _count_templates(reader: Ef01Reader | GtReader) -> int:
    if isinstance(reader, Ef01Reader):
        return int.from_bytes(reader.link.require(Op.COUNT_TEMPLATES)[:2], "big")
    return reader.link.ask(gt.Op.COUNT_TEMPLATES).parameter


def _stored(link: Ef01Link) -> dict[str, int]:
    """Nothing for a clone that cannot say."""
    if not (page := link.ask_optional(Op.READ_SETTINGS, SETTINGS.size)):
        return {}
    _, _, capacity, _, _, size, rate = SETTINGS.unpack_from(page)
    return {"capacity": capacity, "packet_size": 32 << min(size, 3), "stored_baud": 9600 * rate}


def _ef01(reader: Reader, setting: str) -> Ef01Reader:
    if not isinstance(reader, Ef01Reader):
        raise ReaderError(
            f"the {reader.info.model} stores no {setting}. This is for the R307, AS608 and R503."
        )
    return reader
