"""A door with no hardware: a simulated reader, no pins, and visitors with generated fingers."""

import dataclasses
import secrets
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count, cycle
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from fpedge.admin.accounts import reset_first_owner
from fpedge.admin.changes import Changes
from fpedge.admin.enrolment import Request, enrol
from fpedge.admin.mqtt_id import new_identity
from fpedge.arrays import Grey
from fpedge.door.config import Config, Contact, Pin, ReaderConfig, Relay, Switch
from fpedge.door.demo_history import add_history
from fpedge.door.outputs import Outputs
from fpedge.door.pulses import Pulser
from fpedge.door.service import Service
from fpedge.fingerprints.sample import Sample
from fpedge.store import Location
from fpedge.store.settings import MQTT_IDENTITY
from fpedge.synthetic.samples import placed_anew, sample_images
from fpedge.system.place import Place
from fpedge_sensors import open_reader
from fpedge_sensors.simulators import simulate

PEOPLE = {  # by the number of the generated finger
    1: Request("Ada Okafor"),
    2: Request("Ben Fischer"),
    3: Request("Cleo Marchand"),
    4: Request("Ada Okafor", "left-ring", changes=Changes(roles={"left-ring": "duress"})),
}
STRANGER, RESIDUE = 5, 0
NAME, FIRST_ABSENT = "Demo door", 1000
IMPRESSIONS, NEWCOMERS_IMPRESSIONS = 3, 5
VISITS = (1, RESIDUE, STRANGER, 2, 3, 4)
VISIT_SECONDS, TOUCH_SECONDS = 5.0, 1.0


class UnwiredOutputs(Outputs):
    """The relay is timed as usual but moves no pin, and the door stays shut."""

    def is_ajar(self) -> bool:
        return False

    def _claim(self, name: str, pin: Pin | Relay | Switch, stack: ExitStack) -> None:
        if not isinstance(pin, Switch):
            self._pulsers[name] = Pulser(name, lambda on: None)


@contextmanager
def demo_door(settings: Config) -> Iterator[tuple[Service, str]]:
    """The service and its owner's password. Of `settings`, only the page and MQTT are used."""
    password = secrets.token_urlsafe(9)
    with tempfile.TemporaryDirectory() as folder, simulate("r307", baud=115200) as module:
        location = dataclasses.replace(Location.within(Path(folder)), actor="the demo")
        fingers = _furnish(location)
        reset_first_owner(location, password)
        with location.open(write=True) as store:  # every demo is one device, and no real door
            identity = new_identity("demo", Place.of(location.folder), "Door", None)
            store.set_setting(MQTT_IDENTITY, identity)
        mqtt = replace(settings.mqtt, id=None) if settings.mqtt else None
        page = replace(settings.page, show_names=True)  # its people are made up
        config = Config(name=NAME, trust_clock=True, page=page, mqtt=mqtt)
        config = replace(config, reader=(ReaderConfig(spec=module.port),))
        config = replace(
            config, relay=Relay(gpio=23, active="high", may_hold=True), contact=Contact(gpio=6)
        )
        with closing(UnwiredOutputs(config)) as outputs:
            service = Service(location, outputs, open_reader)
            module.touches = _visitors(service, fingers)
            yield service, password


def _furnish(location: Location) -> dict[int, list[Grey]]:
    """Returns the visitors' impressions. Those who never visit get one each, to start sooner."""
    names = add_history(location, NAME)
    fingers = {number: sample_images(number, IMPRESSIONS) for number in PEOPLE}
    for number, request in PEOPLE.items():
        samples = {str(n): Sample.read(image) for n, image in enumerate(fingers[number])}
        enrol(location, request, samples)
    others = [name for name in names if name not in {one.name for one in PEOPLE.values()}]
    for number, name in enumerate(others, FIRST_ABSENT):
        enrol(location, Request(name), {name: Sample.read(sample_images(number, 1)[0])})
    return fingers | {STRANGER: sample_images(STRANGER, 1)}


def _visitors(service: Service, fingers: dict[int, list[Grey]]) -> Iterator[Grey | None]:
    """Someone new comes for each enrolment, and tries the door once after it."""
    (worker,), newcomers, visits = service.workers, count(STRANGER + 1), cycle(VISITS)
    touches = {number: _touches(images) for number, images in fingers.items()}
    due, enrolling, was_lent = time.monotonic() + TOUCH_SECONDS, None, False
    while True:
        if worker.is_lent() and not enrolling:
            # In a thread of its own: the simulated module must go on answering meanwhile.
            with ThreadPoolExecutor(1) as pool:
                generating = pool.submit(sample_images, next(newcomers), NEWCOMERS_IMPRESSIONS)
                while not generating.done():
                    yield None
            due, enrolling = 0, _touches(generating.result())
        if was_lent and not worker.is_lent():  # time to read "Now try it"
            due = time.monotonic() + VISIT_SECONDS
        was_lent = worker.is_lent()
        if time.monotonic() < due:
            yield None
            continue
        due = time.monotonic() + (TOUCH_SECONDS if worker.is_lent() else VISIT_SECONDS)
        if enrolling:
            last, enrolling = next(enrolling), enrolling if worker.is_lent() else None
        elif (visitor := next(visits)) == RESIDUE:
            last = 255 - (255 - last) // 4
        else:
            last = next(touches[visitor])
        yield last


def _touches(images: list[Grey]) -> Iterator[Grey]:
    rng = np.random.default_rng(0)
    return (placed_anew(rng, image) for image in cycle(images))
