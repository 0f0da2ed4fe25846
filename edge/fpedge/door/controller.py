"""The one driver of the locks, the lights and the buzzer. Everything else sends it requests."""

import math
import time
from threading import Event, Lock, Thread

from fpedge.access.decision import Reason
from fpedge.access.events import Kind
from fpedge.access.model import MAIN
from fpedge.access.modes import Mode
from fpedge.door.attempts import Outcome
from fpedge.door.contact import ContactWatch
from fpedge.door.health import Health
from fpedge.door.mode_watch import ModeWatch
from fpedge.door.outputs import Outputs
from fpedge.door.recorder import Recorder
from fpedge.errors import InputError, RefusedError, explain
from fpedge.store import Location

TURN_SECONDS = 0.05
LEASE_SECONDS = 3.0  # for which a held output stays on, should no further turn come
BELL_SECONDS = 5.0  # between rings
EXIT_BUTTON = "exit button"


class Controller:
    """Its methods may be called from any thread. Holds and the contact need `start`."""

    def __init__(
        self, outputs: Outputs, location: Location, recorder: Recorder, health: Health
    ) -> None:
        self._outputs, self._recorder, self._health = outputs, recorder, health
        self._config = config = outputs.config
        self._names = [output.name for output in config.outputs()]
        self.modes = ModeWatch(config, location, recorder, health)
        self._contact = ContactWatch(config.contact) if config.contact else None
        self._mutex, self._stopping = Lock(), Event()
        self._opened: dict[str, tuple[str, float]] = {}  # by output: what last asked, and when
        self._held: dict[str, float] = {}
        self._was_lockdown, self._rang = False, -math.inf
        self._thread = Thread(target=self._run, name="controller", daemon=True)
        self.beat = time.monotonic()
        outputs.on_press("exit_button", self._let_out)
        outputs.on_press("bell", lambda: self.ring(config.name))

    @property
    def mode(self) -> Mode:
        return self.modes.mode

    def start(self) -> None:
        self.turn()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(LEASE_SECONDS)
        for output in self._names:
            self._outputs.hold(output, 0)

    def answer(self, outcome: Outcome, where: str, output: str = MAIN) -> None:
        """Act on a touch or a PIN, which the decider has logged."""
        with self._mutex:
            if outcome == "opened":
                self._opened[output] = where, time.monotonic()
                self._outputs.unlock(output)
            elif outcome == "relocked" and self._opener(output) == where:  # not on someone leaving
                self._outputs.lock(output)
        self._outputs.show(outcome)
        if outcome == "unknown" and self._config.bell and self._config.bell.unknown_finger:
            self.ring(where)

    def open_once(self, by: str, output: str = MAIN) -> None:
        """Open with no finger, unless the door is locked down or that cannot be told."""
        if (output := output.casefold()) not in self._names:
            choices = ", ".join(self._names)
            raise InputError(f"there is no output {output[:40]}. Use one of: {choices}.", "output")
        if self.modes.orders().lockdown:
            detail = f"{Reason.LOCKDOWN.value}; {by} asked to open"
            self._recorder.note(Kind.DENIED, self._config.name, detail=detail, output=output)
            raise RefusedError("the door is locked down, so it stays shut. End that first.")
        self._recorder.note(Kind.OPENED, self._config.name, detail=by, output=output)
        self.answer("opened", "", output)

    def lock(self, output: str = MAIN) -> None:
        """End its pulse, unless someone is leaving."""
        with self._mutex:
            if self._opener(output) != EXIT_BUTTON:
                self._outputs.lock(output)

    def ring(self, where: str) -> None:
        with self._mutex:
            if time.monotonic() - self._rang < BELL_SECONDS:
                return
            self._rang = time.monotonic()
        self._outputs.show("bell")
        self._recorder.note(Kind.BELL, where)

    def click(self) -> None:
        """Answer a key. Every key sounds alike."""
        self._outputs.show("key")

    def is_unlocked(self, output: str = MAIN) -> bool:
        return self._outputs.is_unlocked(output)

    def is_ajar(self) -> bool | None:
        """None if the door has no contact."""
        return self._outputs.is_ajar()

    def turn(self) -> None:
        """Renew each hold, end what a lockdown ends, and look at the contact."""
        self.beat, held = time.monotonic(), self.modes.update()
        for output in {*self._held, *held}:
            self._outputs.hold(output, min(held.get(output, 0), LEASE_SECONDS))
        if self.mode == "lockdown" and not self._was_lockdown:
            for output in self._names:
                self.lock(output)
        self._held, self._was_lockdown = held, self.mode == "lockdown"
        if self._contact:
            self._watch_contact(self._contact)

    def _run(self) -> None:
        while not self._stopping.wait(TURN_SECONDS):
            try:
                self.turn()
            except Exception as error:  # a hold that is not renewed ends by itself
                self._health.report("controller", explain(error))
            else:
                self._health.report("controller", None)

    def _let_out(self) -> None:
        self.answer("opened", EXIT_BUTTON)
        self._recorder.note(Kind.OPENED, self._config.name, detail=EXIT_BUTTON)

    def _opener(self, output: str) -> str | None:
        return self._opened[output][0] if output in self._opened else None

    def _watch_contact(self, contact: ContactWatch) -> None:
        now, (_, began) = time.monotonic(), self._opened.get(MAIN, ("", math.inf))
        if self._outputs.is_unlocked():
            contact.allow(now, MAIN in self._held)
        news = contact.see(bool(self._outputs.is_ajar()), began, now)
        if news == "passed":
            with self._mutex:
                if self._opened[MAIN][1] == began:
                    self._outputs.lock()
        elif news:
            self._outputs.show(news)
            self._recorder.note(Kind(news), self._config.name)
