"""A site of real processes and brokers, for tests to drive."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing, suppress
from itertools import permutations
from pathlib import Path
from threading import Thread

from msgspec.structs import replace
from PIL import Image

from fakes.doors import eventually, usual_location
from fpedge.store.engine.locking import locked
from fpedge.store.engine.mirrored_db import DatabaseFile
from fpedge.store.engine.vault import Vault
from fpedge.sync import member_changes
from fpedge.sync.members import PROTOCOL, Secrets
from fpedge.sync.membership import Broker, Membership
from fpedge.sync.summary import Summary

# The command, on a machine whose clock is off by the first argument, in seconds.
SKEWED = (
    "import sys, time; true, skew = time.time, float(sys.argv.pop(1));"
    "time.time = lambda: true() + skew; from fpedge.cli.main import main; main()"
)


class Member:
    def __init__(self, name, skew=0):
        self.name, self.skew, self.service = name, skew, None
        self._summary = Summary()
        self.location, self.environment = usual_location(name), {}

    def start(self, *arguments, **how):
        command = [
            sys.executable,
            "-c",
            SKEWED,
            self.skew,
            "--store",
            self.location.folder,
            "--json",
        ]
        return subprocess.Popen(
            list(map(str, [*command, *arguments])),
            text=True,
            env=os.environ | self.environment,
            **how,
        )

    def run(self, *arguments, status=0):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, self.said = process.communicate(timeout=120)
        assert process.returncode == status, (self.name, arguments, out, self.said)
        return [json.loads(line) for line in out.splitlines()]

    def admit(self, door, *options):
        with self.start("site", "invite", door.name, stdout=subprocess.PIPE) as inviting:
            try:
                door.code = json.loads(inviting.stdout.readline())["code"]
                door.run("site", "join", door.code, *options)
                assert inviting.wait(60) == 0
            finally:
                inviting.kill()
        return door

    def serve(self):
        Path("idle").mkdir(exist_ok=True)
        Image.new("L", (64, 64), 255).save("idle/blank.png")
        Path("quiet.toml").write_text("[page]\nenabled = false")
        options = "--config", "quiet.toml", "--reader", Path("idle").absolute()
        self.service = self.start(
            "serve", *options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        return self

    def stop(self):
        if self.service:
            self.service.kill()
            self.service.wait()

    def holds(self, name):
        with self.location.open() as store:
            return bool((person := store.find_person(name)) and store.fingers_of(person.key))

    def person(self, name):
        return self.location.read(lambda store: store.find_person(name))

    def digests(self):
        """Of the entries as they are on the disk, which a repository would first migrate."""
        folder = self.location.folder
        with locked(folder, write=False), closing(DatabaseFile(folder / "store.db", 20)) as file:
            self._summary.follow(Vault(folder, self.location.keys, [file]))
        return tuple(self._summary.digests)


def converged(members, seconds=30):
    eventually(lambda: len({member.digests() for member in members}) == 1, seconds, pause=0.2)


class Cable:
    """A TCP relay on loopback that can be cut."""

    def __init__(self, to_port):
        self._listener, self._to = socket.create_server(("127.0.0.1", 0)), to_port
        self.port, self._lines, self._whole = self._listener.getsockname()[1], [], True
        Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._whole = False
        while self._lines:
            with suppress(OSError):
                self._lines.pop().shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._whole = True

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                far = socket.socket()
                if not self._whole or far.connect_ex(("127.0.0.1", self._to)):
                    near.close(), far.close()
                    continue
                self._lines += [near, far]
                for ends in ((near, far), (far, near)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    Thread(target=self._carry, args=ends, daemon=True).start()

    @staticmethod
    def _carry(source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


def found_site(founder, *others, desk=False):
    """Doors that are named as their folders are, and in step, with no broker."""
    broker, keys = Broker("localhost", 0, False), [Secrets.fresh() for _ in others]
    with founder.open(write=True) as store:
        member_changes.found(store, founder.folder.name, desk, broker)
        for location, own in zip(others, keys, strict=True):
            member_changes.admit(store, own.member(location.folder.name), PROTOCOL)
        first = Membership.required(store)
    for location, own in zip(others, keys, strict=True):
        with location.open(write=True) as store:
            member_changes.enter(store, replace(first, secrets=own, id=own.member().id))
    exchange_all(founder, *others)


def exchange(source, target):
    """The target hears all that the source holds."""
    with source.open() as store:
        items = [item for subject in store.names("shared") for item in store.site.items(subject)]
    with target.open(write=True) as store:
        store.site.merge(items)


def exchange_all(*members):
    for source, target in permutations(members, 2):
        exchange(source, target)
