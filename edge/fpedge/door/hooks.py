"""Run the owner's commands. Names reach them as data, and never pass through a shell."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from threading import BoundedSemaphore, Thread

from fpedge.access.events import Event, Kind
from fpedge.access.model import MAIN
from fpedge.door.config import Command

MOST_RUNNING = 16
OF_ONE_OUTPUT = (Kind.OPENED, Kind.RELOCKED)  # or the garage would run the front door's command
FIELDS = ("event", "user", "finger", "where", "time", "detail", "output")
INHERITED = ("PATH", "HOME", "LANG", "TZ")  # and none of our secrets


class Hooks:
    def __init__(self, commands: Sequence[Command], report: Callable[[str, str | None], None]):
        self._commands, self._report = commands, report
        self._room = BoundedSemaphore(MOST_RUNNING)

    def tell(self, event: Event) -> None:
        """Nothing is queued: a command that opens a lock must run now or never."""
        for number, command in enumerate(self._commands):
            if event.event not in command.events:
                continue
            if event.event in OF_ONE_OUTPUT and (event.output or MAIN) != command.output:
                continue
            if self._room.acquire(blocking=False):
                Thread(target=self._run, args=(number, command, event), daemon=True).start()
            else:
                self._report(f"command {number}", "too many are running. Make it end sooner.")

    def _run(self, number: int, command: Command, event: Event) -> None:
        try:
            problem = _run(command, event)
        except (OSError, ValueError) as error:
            problem = f"cannot start: {error}"
        finally:
            self._room.release()
        self._report(f"command {number}", problem and f"{problem}. Check `command[{number}].run`.")


def _run(command: Command, event: Event) -> str | None:
    fields = {key: getattr(event, key) for key in FIELDS}
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= {f"FPEDGE_{key.upper()}": str(value or "") for key, value in fields.items()}
    with subprocess.Popen(
        command.run,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            process.communicate(json.dumps(fields).encode() + b"\n", command.seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return f"was stopped after {command.seconds:g} seconds"
    return f"ended with status {process.returncode}" if process.returncode else None
