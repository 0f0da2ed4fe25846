"""The door's service: readers in, decisions out, and the chores between."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace

from fpedge.access.events import Event, Kind
from fpedge.admin.pairing import require_paired
from fpedge.door import display
from fpedge.door.attempts import Attempt, Outcome
from fpedge.door.command_socket import Reply, Request, listening
from fpedge.door.config import Config, ReaderConfig
from fpedge.door.controller import Controller
from fpedge.door.decider import Decider
from fpedge.door.health import Health
from fpedge.door.hooks import Hooks
from fpedge.door.housekeeping import Housekeeping
from fpedge.door.notify import notify
from fpedge.door.outputs import Outputs
from fpedge.door.reader_worker import ReaderWorker
from fpedge.door.recorder import Recorder
from fpedge.door.syncing import Syncing
from fpedge.door.touch import Touch
from fpedge.errors import explain, require_extra
from fpedge.inference.loading import current_networks, current_skin
from fpedge.store import Location
from fpedge_sensors import ReaderError
from fpedge_sensors.reader import Reader

TICK_SECONDS = 0.25
STUCK_SECONDS = 45  # for a reader's thread; then the watchdog is left to starve

Connect = Callable[[str], AbstractContextManager[Reader]]
logger = logging.getLogger(__name__)


class Service:
    """Construct it, then `run` until `stop`. The caller closes `outputs`."""

    def __init__(self, location: Location, outputs: Outputs, connect: Connect) -> None:
        self.config: Config = outputs.config
        self.location, self._connect = replace(location, actor="the service"), connect
        self.health, self.display, self.stopping = Health(), display.Display(), False
        self.listeners: list[Callable[[Event], None]] = [
            Hooks(self.config.command, self.health.report).tell
        ]
        self.watchers: list[Callable[[Attempt], None]] = [self.display.show_attempt]
        self.chores: list[Callable[[], None]] = []
        self.recorder = Recorder(self.location, self._tell)
        self.controller = Controller(outputs, self.recorder)
        self._decider = Decider(self.location, self.recorder, Kind.OPENED)
        self.workers = [
            ReaderWorker(reader, self.paired_reader, self._take_touch, self.health.report)
            for reader in self.config.reader or (ReaderConfig(),)
        ]
        self.housekeeping = Housekeeping(self.config, self.location, self.recorder, self.health)
        self.housekeeping.on_change.append(self._decider.refresh)
        self._is_listening = False
        current_networks(), current_skin()

    def run(self, started: Callable[[], None] = lambda: None) -> None:
        with ExitStack() as stack:
            self._listen(stack)
            if self.config.mqtt:
                stack.enter_context(self._home_assistant())
            syncing = Syncing(self.location, self.health)
            self.housekeeping.on_change.append(syncing.follow_store)
            stack.callback(syncing.stop)
            self.housekeeping.tend()
            self.recorder.note(Kind.STARTED, self.config.name)
            self.housekeeping.flush()  # it upgrades a released store, before any touch waits
            stack.callback(self._wind_down)
            for worker in self.workers:
                worker.start()
            for worker in self.workers:
                worker.ready.wait(5)
            started()
            notify("READY=1")
            while not self.stopping:
                self._listen(stack)
                self._tick()
                self.housekeeping.wake.wait(TICK_SECONDS)
            notify("STOPPING=1")

    def stop(self) -> None:
        """Takes no lock, so that a signal's handler may call it."""
        self.stopping = True

    def message(self) -> display.Message:
        """What the display shows just now."""
        problems = self.health.parts()
        if name := self.enrolling():
            return self.display.now(display.enrolling(name))
        if all(problems.get(worker.part) for worker in self.workers):
            return self.display.now(display.OUT_OF_ORDER)
        return self.display.now(display.IDLE)

    def enrolling(self) -> str | None:
        """Who is being enrolled at one of the readers, by a command or the owner's view."""
        return next(filter(None, (worker.enrolling for worker in self.workers)), None)

    def worker_for(self, wanted: str | None) -> ReaderWorker | None:
        """By its reader's name or spec; with neither, the first."""
        for worker in self.workers:
            if wanted in (None, "auto", worker.config.name, worker.config.spec):
                return worker
        return None

    @contextmanager
    def borrowed(self, worker: ReaderWorker, enrolling: str | None) -> Iterator[str]:
        """The spec of a reader that the service leaves alone until the block ends."""
        with worker.lent(enrolling) as spec:
            self.housekeeping.flush()
            if enrolling:
                self.display.show(display.enrolling(enrolling))
            yield spec

    @contextmanager
    def paired_reader(self, spec: str) -> Iterator[Reader]:
        with self._connect(spec) as reader:
            require_paired(self.location, spec, reader.info, len(self.workers))
            yield reader

    def _take_touch(self, worker: ReaderWorker, reader: Reader) -> None:
        where = self.config.name
        if len(self.workers) > 1:
            where += f", {worker.config.name}"
        touch = Touch(reader, self._decider, where, self._act)
        touch.wait(None, worker.guide)
        outcome: Outcome = "opened"
        try:
            attempt = touch.decide()
        except Exception as error:  # the door stays locked
            logger.debug("a touch could not be decided", exc_info=True)
            self.controller.answer(outcome := "denied", where)
            self.health.report("deciding", explain(error))
            self.display.show(display.OUT_OF_ORDER)
        else:
            if attempt:
                outcome = attempt.outcome
                self._act(attempt)
        self.housekeeping.wake.set()
        with suppress(ReaderError):
            reader.signal("accepted" if outcome in ("opened", "signal") else "refused")

    def _act(self, attempt: Attempt) -> None:
        self.controller.answer(attempt.outcome, attempt.where)
        self.health.report("deciding", None)
        for watcher in self.watchers:
            with suppress(Exception):
                watcher(attempt)

    def _tell(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:  # one listener's trouble is not the door's
                self.health.report("events", explain(error))

    def _tick(self) -> None:
        self.housekeeping.tend()
        self.controller.watch_contact()
        for kind, detail in self.health.news():
            self.recorder.note(kind, self.config.name, detail=detail)
        for chore in self.chores:
            try:
                chore()
            except Exception as error:  # the page's trouble, or MQTT's, is not the door's
                self.health.report("chores", explain(error))
        if all(time.monotonic() - worker.beat < STUCK_SECONDS for worker in self.workers):
            notify("WATCHDOG=1")

    def _wind_down(self) -> None:
        for worker in self.workers:
            worker.stop()
        for worker in self.workers:
            worker.join(2)
        self.recorder.note(Kind.STOPPED, self.config.name)
        self.housekeeping.flush(patience=2)

    def _listen(self, stack: ExitStack) -> None:
        """The door must open even on a disk that has no room for its socket."""
        if self._is_listening:
            return
        try:
            stack.enter_context(listening(self.location.folder, self._answer))
        except OSError as error:
            self.health.report("commands", f"they cannot reach the service: {explain(error)}")
        else:
            self._is_listening = True
            self.health.report("commands", None)

    @contextmanager
    def _answer(self, request: Request) -> Iterator[Reply]:
        if request.borrow is None:
            lent = [worker.part for worker in self.workers if worker.is_lent()]
            bauds = {worker.config.spec: worker.baud for worker in self.workers if worker.baud}
            yield Reply(problems=self.health.parts(), lent=lent, bauds=bauds)
        elif worker := self.worker_for(request.borrow):
            with self.borrowed(worker, request.enrolling) as spec:
                yield Reply(spec)
        else:
            yield Reply(request.borrow)

    @contextmanager
    def _home_assistant(self) -> Iterator[None]:
        require_extra("door", "`mqtt`", "paho")
        from fpedge.door.mqtt import HomeAssistant

        readers = [worker.part for worker in self.workers]
        link = HomeAssistant(self.config, readers, self.controller, self.recorder, self.health)
        self.listeners.append(link.tell)
        self.chores.append(link.update)
        link.start(self.location)
        try:
            yield
        finally:
            link.stop()
