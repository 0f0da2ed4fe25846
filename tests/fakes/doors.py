"""A running service with a simulated reader and stand-in pins, and a broker, for tests to drive."""

import json
import os
import queue
import socket
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import Thread

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from fakes.boards import Board
from fpedge.door.config import load_config
from fpedge.door.outputs import Outputs
from fpedge.door.service import Service
from fpedge.store import Location
from fpedge.store.engine.keyring import Keyring
from fpedge.store.engine.keys import Keys
from fpedge.sync import open_ledger
from fpedge.synthetic.samples import endless_touches
from fpedge.system.paths import Places
from fpedge.web.server import Pages
from fpedge_sensors import open_reader
from fpedge_sensors.simulators import simulate


def eventually(condition, seconds=20, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def usual_location(folder=None):
    keys = Keys(Keyring(Path(os.environ.get("FPEDGE_KEY_FILE", Places.usual().keys))))
    return Location(Path(folder or Places.usual().store).absolute(), keys, sharing=open_ledger)


class Socket:
    """Where a simulated module is plugged in. Touches wait in `waiting` until it looks."""

    def __init__(self, name="socket", model="r307", **settings):
        self._settings = settings
        self.path, self.model, self.waiting = Path(name).absolute(), model, queue.SimpleQueue()
        self.plug()

    def plug(self, serial=None, **settings):
        touches = (self._next() for _ in count())
        self.module = simulate(
            self.model,
            touches,
            serial=serial or self.path.name.encode()[:8],
            **self._settings | settings,
        )
        self.path.symlink_to(self.module.port)

    def unplug(self):
        if self.path.is_symlink():
            self.path.unlink()
            self.module.close()

    def _next(self):
        return None if self.waiting.empty() else self.waiting.get()


class Hands:
    def __init__(self):
        self._fingers = {}

    def __call__(self, number):
        if number not in self._fingers:
            self._fingers[number] = endless_touches(number, seed=number)
        return next(self._fingers[number])


class Door:
    def __init__(self, service, sockets, page, board):
        self.service, self.sockets, self.page = service, sockets, page
        self.pin, self.entries, self._decisions = board.pin, [], queue.SimpleQueue()
        service.listeners.append(self.entries.append)
        service.watchers.append(self._decisions.put)

    def touch(self, image, at=0):
        self.sockets[at].waiting.put(image)
        return self.answer()

    def answer(self):
        return self._decisions.get(timeout=20).outcome

    def problem(self, part):
        return self.service.health.parts().get(part)


@contextmanager
def running_door(settings="", sockets=None, page=False, folder=None):
    with ExitStack() as stack:
        if sockets is None:
            stack.callback((sockets := [Socket()])[0].unplug)
        for one in sockets:
            settings += f'\n[[reader]]\nname = "{one.path.name}"\nspec = "{one.path}"'
        Path("door.toml").write_text(settings)
        config, board = load_config(Path("door.toml")), Board()
        outputs = stack.enter_context(closing(Outputs(config)))
        service = Service(usual_location(folder), outputs, open_reader)
        pages = stack.enter_context(closing(Pages(service))) if page else None
        door, started = Door(service, sockets, pages and pages.address, board), []
        (thread := Thread(target=service.run, args=(lambda: started.append(1),))).start()
        stack.callback(thread.join)
        stack.callback(service.stop)
        eventually(lambda: started)
        yield door


class Broker:
    def __init__(self, *settings):
        self.port, self._process = free_port(), None
        lines = ["user root", f"listener {self.port} 127.0.0.1", *settings]
        self._file = Path(f"mosquitto{self.port}.conf").absolute()
        self._file.write_text("\n".join(lines if settings else [*lines, "allow_anonymous true"]))

    def start(self):
        self._process = subprocess.Popen(["mosquitto", "-c", self._file], stderr=subprocess.DEVNULL)

        def listens():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", self.port))

        eventually(listens)

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def watched(self, prepare=lambda client: None):
        """A client, with every message in its `heard`."""
        client, subscribed = Client(CallbackAPIVersion.VERSION2), []
        client.heard = []
        client.on_message = lambda _, __, message: client.heard.append(message)
        client.on_subscribe = lambda *_: subscribed.append(1)
        client.latest = lambda topic: next(
            (m.payload.decode() for m in client.heard[::-1] if m.topic == topic), None
        )
        client.events = lambda: [
            json.loads(m.payload) for m in client.heard if m.topic.endswith("/event")
        ]
        prepare(client)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        try:
            eventually(lambda: subscribed)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


def sql(folder, statement, *values, files=("store.db", "mirror.db")):
    for name in files:
        with closing(sqlite3.connect(folder / name)) as connection, connection:
            rows = connection.execute(statement, values).fetchall()
    return rows


def damage(location, kind, *names):
    """Ruin those entries, or all of that kind, in both files."""
    with location.open() as store:
        rows = store.versions(kind)
    for name in names or rows:
        sql(location.folder, "UPDATE sealed SET value = '' WHERE id = ?", rows[name])


def add_records(store, records):
    """Each is given to a new person, whose name is in its `person`."""
    for record in records:
        person = store.find_person(record.person) or store.new_person(record.person)
        store.save_finger(person, replace(record, person=person.key))


def held_bytes(location):
    """Every entry and its name, unsealed."""
    with location.open() as store:
        entries = [(kind, name) for kind in store.kinds() for name in store.names(kind)]
        return b"".join(store.get(kind, name) + name.encode() for kind, name in entries)
