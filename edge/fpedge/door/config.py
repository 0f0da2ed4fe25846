"""The door's one settings file (see docs/service.md)."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from fpedge.access.model import MAIN
from fpedge.access.modes import NO_RELAY, Output
from fpedge.door.display_texts import languages
from fpedge.errors import InputError
from fpedge.inference.backends import MOST_THREADS
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.spec import parse_spec

LARGEST = 1 << 16
MOST_READERS = MOST_OUTPUTS = 8

Gpio = Annotated[int, Meta(ge=0, le=27)]
Port = Annotated[int, Meta(ge=0, le=65535)]
Name = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]{1,64}\Z")]
TopicPart = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
OutputName = Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_]{0,31}\Z")]
DoorEvent = Literal[  # the kinds that commands and MQTT are told of
    "opened",
    "relocked",
    "signal",
    "duress",
    "denied",
    "unknown",
    "paused",
    "held_open",
    "fault",
    "forced",
    "bell",
    "wrong_pin",
    "retries",
    "falling",
    "mode",
]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class ReaderConfig(Table, frozen=True):
    name: Name = "reader"
    spec: str = "auto"
    output: str = MAIN


class Pin(Table, frozen=True):
    gpio: Gpio
    active: Literal["high", "low"] = "high"


class Relay(Table, frozen=True):
    gpio: Gpio
    active: Literal["high", "low"]  # no default: a wrong guess would hold the door open
    seconds: Annotated[float, Meta(ge=0.1, le=30)] = 3.0
    may_hold: bool = False  # a strike that is not rated to stay on burns out


class NamedOutput(Relay, frozen=True, kw_only=True):
    name: OutputName


class Switch(Table, frozen=True):
    gpio: Gpio
    active: Literal["high", "low"] = "low"


class Contact(Switch, frozen=True):
    held_seconds: Annotated[float, Meta(ge=0.1, le=86400)] = 60.0
    forced_alarm: bool = False
    relock: bool = False


class Bell(Table, frozen=True):
    gpio: Gpio | None = None
    active: Literal["high", "low"] = "low"
    display: bool = False
    unknown_finger: bool = False


class Keypad(Table, frozen=True):
    device: str | None = None
    display: bool = False
    output: str = MAIN  # that a number and PIN open


class Command(Table, frozen=True):
    run: Annotated[list[str], Meta(min_length=1)]
    events: tuple[DoorEvent, ...] = ("opened",)
    seconds: Annotated[float, Meta(ge=0.1, le=300)] = 10.0
    output: str = MAIN  # whose openings it is run for


class Page(Table, frozen=True):
    enabled: bool = True
    port: Port = 8420
    lan_address: str = "0.0.0.0"
    lan_port: Port = 8443
    lan_names: tuple[str, ...] = ()
    language: str = "en"  # of the display
    show_names: bool = False  # to any browser on the device, and not only the paired one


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
    allow_clear: bool = False  # alarms; `allow_open` allows that too
    hold_minutes: Annotated[int, Meta(ge=1, le=24 * 60)] = 60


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
    output: Annotated[tuple[NamedOutput, ...], Meta(max_length=MOST_OUTPUTS)] = ()
    green: Pin | None = None
    red: Pin | None = None
    buzzer: Pin | None = None
    chime: Pin | None = None
    exit_button: Switch | None = None
    contact: Contact | None = None
    bell: Bell | None = None
    keypad: Keypad | None = None
    command: tuple[Command, ...] = ()
    page: Page = Page()
    mqtt: Mqtt | None = None
    backup: Backups | None = None

    def relays(self) -> dict[str, Relay]:
        """By the key that names each."""
        named = {f"output[{number}]": one for number, one in enumerate(self.output)}
        return {"relay": self.relay, **named} if self.relay else {**named}

    def outputs(self) -> tuple[Output, ...]:
        main = (Output(MAIN, self.relay.may_hold),) if self.relay else NO_RELAY
        return (*main, *(Output(one.name, one.may_hold) for one in self.output))

    def pins(self) -> dict[str, Pin | Relay | Switch]:
        """The relays first."""
        parts = msgspec.structs.asdict(self)
        if self.bell and self.bell.gpio is not None:
            parts["bell"] = Switch(gpio=self.bell.gpio, active=self.bell.active)
        others = {key: part for key, part in parts.items() if isinstance(part, Pin | Switch)}
        return {**self.relays(), **others}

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


def with_reader(config: Config, spec: str) -> Config:
    """With that reader alone. It opens what the settings' readers do, unless they differ."""
    known = {one.output for one in config.reader if spec == one.spec} or {
        one.output for one in config.reader
    }
    if len(known) > 1:
        raise InputError("the readers open several outputs, so give this one a `[[reader]]` table.")
    reader = ReaderConfig(spec=spec, output=known.pop() if known else MAIN)
    return msgspec.structs.replace(config, reader=(reader,))


def _check(config: Config) -> None:
    for number, reader in enumerate(config.reader):
        try:
            parse_spec(reader.spec)
        except ReaderError as error:
            raise ValueError(f"`reader[{number}].spec`: {str(error).rstrip('.')}") from error
    for keyed in (
        config.gpios(),
        {f"reader[{n}].name": reader.name for n, reader in enumerate(config.reader)},
        {f"output[{n}].name": output.name for n, output in enumerate(config.output)},
        {f"reader[{n}].spec": reader.spec for n, reader in enumerate(config.reader)},
    ):
        counts = Counter(keyed.values())
        if same := [f"`{key}`" for key, value in keyed.items() if counts[value] > 1]:
            raise ValueError(f"{' and '.join(same)} must differ")
    if config.backup and not Path(config.backup.folder).is_absolute():
        raise ValueError("`backup.folder` must begin with /")
    for key, what in (("allow_open", "open the door"), ("allow_clear", "clear an alarm")):
        mqtt = config.mqtt
        if mqtt and getattr(mqtt, key) and not (mqtt.username and mqtt.password):
            raise ValueError(
                f"`mqtt.{key}` needs `mqtt.username` and `mqtt.password`, or anyone could {what}"
            )
    _check_outputs(config)
    _check_door(config)


def _check_outputs(config: Config) -> None:
    names = [output.name for output in config.outputs()]
    if MAIN in names[1:]:
        raise ValueError(f"`output[{names.index(MAIN, 1) - 1}].name`: {MAIN} is the `relay`")
    choices = {f"reader[{n}].output": one.output for n, one in enumerate(config.reader)}
    choices = choices or {"reader[0].output": MAIN}
    if config.keypad:
        choices["keypad.output"] = config.keypad.output
    if config.output and not config.relay:  # an opening would then move nothing
        if config.exit_button:
            raise ValueError("`exit_button` opens the `relay`. Make one of the outputs that")
        if unwired := [key for key, name in choices.items() if name == MAIN]:
            raise ValueError(f"`{unwired[0]}` must name an output, since there is no `relay`")
    choices |= {f"command[{n}].output": one.output for n, one in enumerate(config.command)}
    for key, name in choices.items():
        if name not in names:
            raise ValueError(f"`{key}` must be one of: {', '.join(names)}")


def _check_door(config: Config) -> None:
    bell, keypad, contact = config.bell, config.keypad, config.contact
    if bell and not (bell.gpio is not None or bell.display or bell.unknown_finger):
        raise ValueError("`bell` needs `bell.gpio`, `bell.display` or `bell.unknown_finger`")
    if config.page.language != "en" and config.page.language not in languages():
        raise ValueError(f"`page.language` must be one of: {', '.join(languages())}")
    if config.chime and not bell:
        raise ValueError("`chime` needs a `bell`")
    if keypad and not (keypad.device or keypad.display):
        raise ValueError("`keypad` needs `keypad.device` or `keypad.display`")
    if keypad and keypad.device and not Path(keypad.device).is_absolute():
        raise ValueError("`keypad.device` must begin with /, as in /dev/input/by-id/")
    for key, part in (("bell", bell), ("keypad", keypad)):
        if part and part.display and not config.page.enabled:
            raise ValueError(f"`{key}.display` needs `page.enabled`")
    for key in ("forced_alarm", "relock"):
        if contact and getattr(contact, key) and not config.relay:
            raise ValueError(f"`contact.{key}` needs a `relay`, to know when the door is unlocked")
