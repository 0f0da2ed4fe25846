"""The door's service: readers in, decisions out, and the chores between."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from threading import Thread

from fpedge.door.config import Config, ReaderConfig
from fpedge.door.control import ControlServer, Message
from fpedge.door.gate import Decision, Gate
from fpedge.door.hardware import Hardware
from fpedge.door.health import Health
from fpedge.door.hooks import Hooks
from fpedge.door.housekeeping import Housekeeping
from fpedge.door.notify import notify
from fpedge.door.post import Post
from fpedge.door.screen import OUT_OF_ORDER, Screen
from fpedge.door.syncing import Syncing
from fpedge.errors import explain, require_extra
from fpedge.inference.loading import current_networks, current_skin
from fpedge.store import Site
from fpedge.store.log import Entry
from fpedge.store.pairing import require_paired
from fpedge_sensors import ReaderError
from fpedge_sensors.reader import Capture, Reader

TICK_SECONDS = 0.25
STUCK_SECONDS = 45  # for a reader's thread; then the watchdog is left to starve

Connect = Callable[[str], AbstractContextManager[Reader]]


class Service:
    """Construct it, then `run` until `stop`. `hardware` belongs to the caller."""

    def __init__(self, config: Config, site: Site, hardware: Hardware, connect: Connect) -> None:
        self.config, self.hardware, self._connect = config, hardware, connect
        self.site = replace(site, warn=lambda _: None, actor="the service")
        self.health, self.screen, self.stopping = Health(), Screen(), False
        self.listeners: list[Callable[[Entry], None]] = [
            Hooks(config.command, self.health.report).tell
        ]
        self.watchers: list[Callable[[Decision], None]] = [self.screen.show_decision]
        self.chores: list[Callable[[], None]] = []
        self.gate = Gate(self.site, tell=self._tell)
        self.posts = [
            Post(reader, self.paired_reader, self._touched, self.health.report)
            for reader in config.reader or (ReaderConfig(),)
        ]
        self.housekeeping = Housekeeping(config, self.gate, self.health)
        current_networks(), current_skin()

    def run(self, started: Callable[[], None] = lambda: None) -> None:
        with ExitStack() as stack:
            control = stack.enter_context(ControlServer(self.site.folder, self._answer))
            Thread(target=control.serve_forever, args=(TICK_SECONDS,), daemon=True).start()
            stack.callback(control.shutdown)
            if self.config.mqtt:
                stack.enter_context(self._home_assistant())
            syncing = Syncing(self.site, self.health)
            self.housekeeping.on_change.append(syncing.follow_store)
            stack.callback(syncing.stop)
            self.hardware.on_exit_button(partial(self._let_through, "exit button"))
            self.housekeeping.tend()
            self.gate.note("started", where=self.config.name)
            stack.callback(self._wind_down)
            for post in self.posts:
                post.start()
            for post in self.posts:
                post.ready.wait(5)
            started()
            notify("READY=1")
            while not self.stopping:
                self._tick()
                self.housekeeping.wake.wait(TICK_SECONDS)
            notify("STOPPING=1")

    def stop(self) -> None:
        """Takes no lock, so that a signal's handler may call it."""
        self.stopping = True

    def is_working(self) -> bool:
        problems = self.health.parts()
        return not all(problems.get(post.part) for post in self.posts)

    def post_for(self, wanted: str | None) -> Post | None:
        """By its name or its spec; with neither, the first."""
        fitting = (p for p in self.posts if wanted in (None, "auto", p.config.name, p.config.spec))
        return next(fitting, None)

    @contextmanager
    def borrowed(self, post: Post) -> Iterator[str]:
        with post.lent() as spec:
            self.housekeeping.flush()
            try:
                yield spec
            finally:
                self.gate.forget(post.identity)

    @contextmanager
    def paired_reader(self, spec: str) -> Iterator[Reader]:
        with self._connect(spec) as reader:
            require_paired(self.site, spec, reader.info.identity, len(self.posts))
            yield reader

    def _touched(self, post: Post, reader: Reader, capture: Capture) -> None:
        where = self.config.name + (f", {post.config.name}" if len(self.posts) > 1 else "")
        try:
            decision = self.gate.touch(capture, reader.info.identity, where)
        except Exception as error:  # the door stays locked
            self.health.report("deciding", explain(error))
            self.screen.show(OUT_OF_ORDER)
            outcome = "denied"
        else:
            if (outcome := decision.outcome) == "opened":
                self.hardware.unlock()
            self.health.report("deciding", None)
            for watcher in self.watchers:
                with suppress(Exception):
                    watcher(decision)
        self.hardware.show(outcome)
        self.housekeeping.wake.set()
        with suppress(ReaderError):
            reader.signal("accepted" if outcome in ("opened", "signal") else "refused")

    def _let_through(self, how: str) -> None:
        self.hardware.unlock()
        self.hardware.show("opened")
        self.gate.note("opened", where=self.config.name, detail=how)

    def _tell(self, entry: Entry) -> None:
        for listener in self.listeners:
            try:
                listener(entry)
            except Exception as error:  # one listener's trouble is not the door's
                self.health.report("events", explain(error))

    def _tick(self) -> None:
        self.housekeeping.tend()
        if self.hardware.newly_held_open():
            self.hardware.show("held_open")
            self.gate.note("held_open", where=self.config.name)
        self.health.announce(
            lambda event, what: self.gate.note(event, where=self.config.name, detail=what)
        )
        for chore in self.chores:
            chore()
        if all(time.monotonic() - post.beat < STUCK_SECONDS for post in self.posts):
            notify("WATCHDOG=1")

    def _wind_down(self) -> None:
        for post in self.posts:
            post.stop()
        for post in self.posts:
            post.join(2)
        self.gate.note("stopped", where=self.config.name)
        self.housekeeping.flush(patience=2)

    @contextmanager
    def _answer(self, request: Message) -> Iterator[Message]:
        if "borrow" not in request:
            yield {"problems": self.health.parts()}
        elif post := self.post_for(request["borrow"]):
            with self.borrowed(post) as spec:
                yield {"spec": spec}
        else:
            yield {"spec": request["borrow"]}

    @contextmanager
    def _home_assistant(self) -> Iterator[None]:
        require_extra("door", "`mqtt`", "paho")
        from fpedge.door.mqtt import HomeAssistant

        assert self.config.mqtt
        readers, unlock = [post.part for post in self.posts], partial(self._let_through, "MQTT")
        link = HomeAssistant(self.config, self.config.mqtt, readers, unlock, self.health.report)
        self.listeners.append(link.tell)
        self.chores.append(lambda: link.update(self.health.parts(), self.hardware.is_ajar()))
        link.start()
        try:
            yield
        finally:
            link.stop()
