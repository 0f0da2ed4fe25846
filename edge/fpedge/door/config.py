"""The door's one settings file (see docs/service.md)."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from fpedge.errors import InputError
from fpedge.inference.backends import MOST_THREADS
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.spec import parse_spec

LARGEST = 1 << 16
MOST_READERS = 8

Gpio = Annotated[int, Meta(ge=0, le=27)]
Port = Annotated[int, Meta(ge=0, le=65535)]
Name = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]{1,64}\Z")]
TopicPart = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
DoorEvent = Literal[  # the kinds that commands and MQTT are told of
    "opened", "relocked", "signal", "duress", "denied", "unknown", "paused", "held_open", "fault"
]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class ReaderConfig(Table, frozen=True):
    name: Name = "reader"
    spec: str = "auto"


class Pin(Table, frozen=True):
    gpio: Gpio
    active: Literal["high", "low"] = "high"


class Relay(Table, frozen=True):
    gpio: Gpio
    active: Literal["high", "low"]  # no default: a wrong guess would hold the door open
    seconds: Annotated[float, Meta(ge=0.1, le=30)] = 3.0


class Switch(Table, frozen=True):
    gpio: Gpio
    active: Literal["high", "low"] = "low"


class Contact(Switch, frozen=True):
    held_seconds: Annotated[float, Meta(ge=0.1, le=86400)] = 60.0


class Command(Table, frozen=True):
    run: Annotated[list[str], Meta(min_length=1)]
    events: tuple[DoorEvent, ...] = ("opened",)
    seconds: Annotated[float, Meta(ge=0.1, le=300)] = 10.0


class Page(Table, frozen=True):
    enabled: bool = True
    port: Port = 8420
    lan_address: str = "0.0.0.0"
    lan_port: Port = 8443
    lan_names: tuple[str, ...] = ()


class Mqtt(Table, frozen=True):
    host: Annotated[str, Meta(min_length=1)]
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    tls: bool = True
    ca_file: str | None = None
    username: str | None = None
    password: str | None = None
    id: TopicPart | None = None
    discovery_prefix: TopicPart = "homeassistant"
    allow_open: bool = False


class Backups(Table, frozen=True):
    folder: str
    hours: Annotated[float, Meta(gt=0, le=24 * 366)] = 24.0
    keep: Annotated[int, Meta(ge=1, le=10_000)] = 14


class Config(Table, frozen=True):
    name: Name = "Door"
    trust_clock: bool = False
    log_days: Annotated[int, Meta(ge=1, le=36_500)] = 90
    threads: Annotated[int, Meta(ge=1, le=MOST_THREADS)] | None = None
    reader: Annotated[tuple[ReaderConfig, ...], Meta(max_length=MOST_READERS)] = ()
    relay: Relay | None = None
    green: Pin | None = None
    red: Pin | None = None
    buzzer: Pin | None = None
    exit_button: Switch | None = None
    contact: Contact | None = None
    command: tuple[Command, ...] = ()
    page: Page = Page()
    mqtt: Mqtt | None = None
    backup: Backups | None = None

    def pins(self) -> dict[str, Pin | Relay | Switch]:
        parts = msgspec.structs.asdict(self).items()
        return {key: part for key, part in parts if isinstance(part, Pin | Relay | Switch)}

    def gpios(self) -> dict[str, int]:
        """The number of every pin in use, wake pins too, by the key that names it."""
        gpios = {f"{key}.gpio": pin.gpio for key, pin in self.pins().items()}
        for number, reader in enumerate(self.reader):
            if (wake := parse_spec(reader.spec).wake) is not None:
                gpios[f"reader[{number}].spec"] = wake
        return gpios


def load_config(path: Path) -> Config:
    with path.open("rb") as file:
        data = file.read(LARGEST + 1)
    try:
        if len(data) > LARGEST:
            raise ValueError(f"it is over {LARGEST} bytes")
        config = msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), Config)
        _check(config)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = (
            str(error).replace("`$.", "`").replace("Object", "the table").replace("field", "key")
        )
        if isinstance(error, RecursionError):
            cause = "it is nested too deeply"
        raise InputError(
            f"{path}: {cause}. `fpedge serve --example` prints a valid file (UTF-8 TOML)."
        ) from error
    return config


def _check(config: Config) -> None:
    for number, reader in enumerate(config.reader):
        try:
            parse_spec(reader.spec)
        except ReaderError as error:
            raise ValueError(f"`reader[{number}].spec`: {str(error).rstrip('.')}") from error
    for keyed in (
        config.gpios(),
        {f"reader[{n}].name": reader.name for n, reader in enumerate(config.reader)},
        {f"reader[{n}].spec": reader.spec for n, reader in enumerate(config.reader)},
    ):
        counts = Counter(keyed.values())
        if same := [f"`{key}`" for key, value in keyed.items() if counts[value] > 1]:
            raise ValueError(f"{' and '.join(same)} must differ")
    if config.backup and not Path(config.backup.folder).is_absolute():
        raise ValueError("`backup.folder` must begin with /")
    if (
        config.mqtt
        and config.mqtt.allow_open
        and not (config.mqtt.username and config.mqtt.password)
    ):
        raise ValueError(
            "`mqtt.allow_open` needs `mqtt.username` and `mqtt.password`, "
            "or anyone could open the door"
        )
