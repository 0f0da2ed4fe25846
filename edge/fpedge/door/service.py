"""The door's service: readers in, decisions out, and the chores between."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from fpedge.access.events import Event, Kind
from fpedge.access.model import MAIN
from fpedge.admin.command_socket import Reply, Request, listening
from fpedge.admin.pairing import require_paired
from fpedge.door import display
from fpedge.door.attempts import Attempt
from fpedge.door.config import Config, ReaderConfig
from fpedge.door.controller import Controller
from fpedge.door.decider import STALE_SECONDS, Decider
from fpedge.door.health import Health
from fpedge.door.hooks import Hooks
from fpedge.door.housekeeping import Housekeeping
from fpedge.door.keypad import Keypad
from fpedge.door.notify import notify
from fpedge.door.outputs import Outputs
from fpedge.door.priority import Priority
from fpedge.door.reader_worker import ReaderWorker
from fpedge.door.recorder import Recorder
from fpedge.door.syncing import Syncing
from fpedge.door.touch import Touch
from fpedge.door.trouble import RetryWatch, ScoreWatch
from fpedge.errors import FpedgeError, explain, require_extra
from fpedge.inference.loading import current_networks, current_skin
from fpedge.store import Location
from fpedge_sensors import ReaderError
from fpedge_sensors.reader import Reader

TICK_SECONDS = 0.25
STUCK_SECONDS = 45  # for a reader's thread; then the watchdog is left to starve

NO_KEYPAD = "someone was asked for a PIN, and there is no keypad. Add `[keypad]` to the settings."
Connect = Callable[[str], AbstractContextManager[Reader]]
logger = logging.getLogger(__name__)


class Service:
    """Construct it, then `run` until `stop`. The caller closes `outputs`."""

    def __init__(self, location: Location, outputs: Outputs, connect: Connect) -> None:
        self.config: Config = outputs.config
        self.location, self._connect = replace(location, actor="the service"), connect
        self.health, self.stopping = Health(), False
        bell, has_keypad = self.config.bell, bool(self.config.keypad)
        has_bell = bool(bell and (bell.display or bell.gpio is not None))
        self.display = display.Display(self.config.page.language, has_keypad, has_bell)
        self.listeners: list[Callable[[Event], None]] = [
            Hooks(self.config.command, self.health.report).tell
        ]
        self.watchers: list[Callable[[Attempt], None]] = [self.display.show_attempt]
        self.chores: list[Callable[[], None]] = []
        self.recorder = Recorder(self.location, self._tell)
        self.controller = Controller(outputs, self.location, self.recorder, self.health)
        names = tuple(output.name for output in self.config.outputs())
        self._decider = Decider(self.location, self.recorder, Kind.OPENED, outputs=names)
        self.keypad = Keypad(self._take_pin, self._take_number, self.controller.click)
        self._scores = ScoreWatch(self.location, self.recorder, self.config.name)
        self._decider.on_match = self._scores.see
        self.watchers.append(RetryWatch(self.recorder).see)
        self.chores += [self.keypad.expire, self._scores.tend]
        self.priority = Priority()
        self.syncing = Syncing(self.location, self.health, self.controller.open_once)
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
            self.housekeeping.on_change.append(self.syncing.follow_store)
            stack.callback(self.syncing.stop)
            self.housekeeping.tend()
            self.recorder.note(Kind.STARTED, self.config.name)
            self.housekeeping.flush()  # it upgrades a released store, before any touch waits
            stack.callback(self._wind_down)
            self.controller.start()
            stack.callback(self.controller.stop)
            if self.config.keypad and self.config.keypad.device:
                self._start_keypad(Path(self.config.keypad.device), stack)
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
        mode, works = self.controller.modes.mode_of_main, self.has_working_reader()
        return self.display.message(mode, self.enrolling(), works, self.keypad.prompt())

    def has_working_reader(self) -> bool:
        problems = self.health.parts()
        return not all(problems.get(worker.part) for worker in self.workers)

    def status(self) -> Reply:
        lent = [worker.part for worker in self.workers if worker.is_lent()]
        bauds = {worker.config.spec: worker.baud for worker in self.workers if worker.baud}
        return Reply(problems=self.health.parts(), lent=lent, bauds=bauds)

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
                self.display.show_enrolment(enrolling)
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
        touch = Touch(reader, self._decider, where, self._act, worker.config.output)
        with self.priority.touch(worker.guide) as guide:
            touch.wait(None, guide)
            attempt = self._settle(lambda: self._decide(touch), where, touch.early)
        with suppress(ReaderError):
            is_good = attempt and attempt.outcome in ("opened", "signal", "pin")
            reader.signal("accepted" if is_good else "refused")

    def _decide(self, touch: Touch) -> Attempt | None:
        attempt = touch.decide()
        if attempt and attempt.pending and not self.config.keypad:
            self.health.report("PINs", NO_KEYPAD)
            return self._decider.enter_pin(attempt, None)
        # A poor touch may be the same person's, who is still to type.
        if not attempt or attempt.outcome != "retry":
            self.keypad.start_over(attempt if attempt and attempt.pending else None)
        return attempt

    def _take_pin(self, attempt: Attempt, pin: str | None) -> None:
        if pin is None:  # they have gone, so it is only logged
            self._decider.enter_pin(attempt, None)
        else:
            self._settle(partial(self._decider.enter_pin, attempt, pin), attempt.where)

    def _take_number(self, number: str, pin: str) -> None:
        where = f"{self.config.name}, keypad"
        output = self.config.keypad.output if self.config.keypad else MAIN
        self._settle(partial(self._decider.enter_number, number, pin, where, output), where)

    def _settle(
        self, decide: Callable[[], Attempt | None], where: str, early: Attempt | None = None
    ) -> Attempt | None:
        """Act on the last word. If `decide` has none, the early opening stands."""
        try:
            attempt = decide()
        except Exception as error:  # the door stays locked
            logger.debug("a touch could not be decided", exc_info=True)
            self.controller.answer("denied", where)
            self.health.report("deciding", explain(error))
            self.display.show_fault()
            return None
        if attempt:
            self._act(attempt)
        if (attempt := attempt or early) and attempt.outcome == "opened":
            self.controller.modes.note_arrival(attempt.output)
            self.health.report("PINs", None)
        self.housekeeping.wake.set()
        return attempt

    def _act(self, attempt: Attempt) -> None:
        self.controller.answer(attempt.outcome, attempt.where, attempt.output)
        self.health.report("deciding", None)
        for watcher in self.watchers:
            with suppress(Exception):
                watcher(attempt)

    def _start_keypad(self, device: Path, stack: ExitStack) -> None:
        from fpedge.door.usb_keypad import UsbKeypad

        keypad = UsbKeypad(device, self.keypad.press, partial(self.health.report, "keypad"))
        keypad.start()
        stack.callback(keypad.close)

    def _tell(self, event: Event) -> None:
        if event.event is Kind.BELL:
            self.display.show_bell()
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:  # one listener's trouble is not the door's
                self.health.report("events", explain(error))

    def _tick(self) -> None:
        self.housekeeping.tend()
        for kind, detail in self.health.news():
            self.recorder.note(kind, self.config.name, detail=detail)
        for chore in self.chores:
            try:
                chore()
            except Exception as error:  # the page's trouble, or MQTT's, is not the door's
                self.health.report("chores", explain(error))
        beats = [self.controller.beat, *(worker.beat for worker in self.workers)]
        if time.monotonic() - min(beats) < STUCK_SECONDS:
            notify("WATCHDOG=1")

    def _wind_down(self) -> None:
        for worker in self.workers:
            worker.stop()
        for worker in self.workers:
            worker.join(2)
        self.keypad.start_over()
        self._scores.keep()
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
        if request.open is not None:
            if time.monotonic() - request.sent > STALE_SECONDS:
                raise FpedgeError("that took too long, so nothing opened. Try again.")
            self.controller.open_once(request.by, request.open)
            yield Reply()
        elif request.lock_down:
            self.controller.modes.lock_down(request.by)
            yield Reply()
        elif request.borrow is None:
            yield self.status()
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
