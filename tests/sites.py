"""A site of real processes and brokers, for tests to drive."""

import json
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from PIL import Image

from doors import eventually
from fpedge.places import Places
from fpedge.store import Site
from fpedge.store.keyring import Keyring
from fpedge.store.keys import Keys
from fpedge.store.people import access_of
from fpedge.sync.summary import Summary

# The command, on a machine whose clock is off by the first argument, in seconds.
SKEWED = (
    "import sys, time; true, skew = time.time, float(sys.argv.pop(1));"
    "time.time = lambda: true() + skew; from fpedge.cli.main import main; main()"
)


class Member:
    def __init__(self, name, skew=0):
        self.name, self.skew, self.service = name, skew, None
        self.site = Site(Path(name).absolute(), Keys(Keyring(Places.usual().keys)))

    def start(self, *arguments, **how):
        command = [sys.executable, "-c", SKEWED, self.skew, "--store", self.site.folder, "--json"]
        return subprocess.Popen(list(map(str, [*command, *arguments])), text=True, **how)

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

    def holds(self, user):
        with self.site.open() as store:
            return bool(store.fingers_of(user))

    def access(self, user):
        with self.site.open() as store:
            return access_of(store, user)

    def digests(self):
        self._summary = getattr(self, "_summary", None) or Summary()
        with self.site.open() as store:
            self._summary.follow(store)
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
