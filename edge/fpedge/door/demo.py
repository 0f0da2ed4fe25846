"""A door with no hardware: a simulated reader, mock pins, and visitors with generated fingers."""

import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fpedge.arrays import Grey
from fpedge.door.config import Config, Contact, Pin, ReaderConfig, Relay, Switch
from fpedge.door.hardware import Hardware
from fpedge.door.service import Service
from fpedge.door.web.credentials import set_password
from fpedge.store import Site
from fpedge.synthetic.samples import endless_touches
from fpedge.workflows.access import Terms, set_schedule
from fpedge.workflows.enrol import Request, enrol
from fpedge.workflows.sample import Sample
from fpedge_sensors import open_reader
from fpedge_sensors.simulators import simulate

PEOPLE = {
    1: Request("Ada"),
    2: Request("Ben", terms=Terms({"schedule": "Daytime"})),
    3: Request("Cleo", terms=Terms({"until": "2020-01-01T00:00:00+00:00"})),
    4: Request("Ada", "left-ring", terms=Terms(roles={"left-ring": "duress"})),
}
STRANGER, RESIDUE = 5, 0
VISITS = (1, RESIDUE, STRANGER, 2, 3, 4)
VISIT_SECONDS, TOUCH_SECONDS = 5.0, 1.0
PINS: dict[str, Any] = {
    "relay": Relay(gpio=23, active="high"),
    "green": Pin(gpio=24),
    "red": Pin(gpio=25),
    "buzzer": Pin(gpio=22),
    "exit_button": Switch(gpio=5),
    "contact": Contact(gpio=6),
}


@contextmanager
def demo_door(settings: Config) -> Iterator[tuple[Service, str]]:
    """The service and its owner's password. Of `settings`, only the page and MQTT are used."""
    fingers = {number: endless_touches(number, seed=0) for number in (*PEOPLE, STRANGER)}
    password = secrets.token_urlsafe(9)
    with tempfile.TemporaryDirectory() as folder, simulate("r307") as module:
        site = Site.within(Path(folder))
        with site.open(write=True) as store:
            set_password(store, password)
            set_schedule(store, "Daytime", "daily 06:00-22:00")
        for number, request in PEOPLE.items():
            with site.open(write=True) as store:
                images = enumerate(islice(fingers[number], 4))
                enrol(store, request, {str(n): Sample.read(image) for n, image in images})
        config = Config(name="Demo door", trust_clock=True, page=settings.page, mqtt=settings.mqtt)
        config = replace(config, reader=(ReaderConfig(spec=module.port),))
        with closing(_mock_hardware(config)) as hardware:
            service = Service(hardware.config, site, hardware, open_reader)
            module.touches = _visitors(service, fingers)
            yield service, password


def _mock_hardware(config: Config) -> Hardware:
    if not find_spec("gpiozero"):
        return Hardware(config)
    from gpiozero import Device
    from gpiozero.pins.mock import MockFactory

    Device.pin_factory = MockFactory()
    hardware = Hardware(replace(config, **PINS))
    Device.pin_factory.pin(PINS["contact"].gpio).drive_low()
    return hardware


def _visitors(service: Service, fingers: dict[int, Iterator[Grey]]) -> Iterator[Grey | None]:
    """Someone new comes for each enrolment, and tries the door once after it."""
    (post,), newcomers, visits = service.posts, count(STRANGER + 1), cycle(VISITS)
    due, enrolling = time.monotonic() + TOUCH_SECONDS, None
    while True:
        if post.is_lent() and not enrolling:
            due, enrolling = 0, endless_touches(next(newcomers))
        if time.monotonic() < due:
            yield None
            continue
        due = time.monotonic() + (TOUCH_SECONDS if post.is_lent() else VISIT_SECONDS)
        if enrolling:
            last, enrolling = next(enrolling), enrolling if post.is_lent() else None
        elif (visitor := next(visits)) == RESIDUE:
            last = 255 - (255 - last) // 4
        else:
            last = next(fingers[visitor])
        yield last
