"""Each command that uses the store, in a process of its own."""

import json
import shlex
import subprocess
import sys

from fpedge.bench.calls.fixture import Fixture
from fpedge.bench.processes import environment
from fpedge.bench.stopwatch import Stopwatch
from fpedge.errors import FpedgeError

# In an order in which each finds what it needs. A word in capitals stands for a value.
COMMANDS = """
--help
people
people --falling
list
people add guest --groups members
people set guest --suspend
people set guest --resume
people rename guest visitor
enroll visitor IMAGES
verify IMAGE
export --user visitor -o NEW
proxy visitor -o PICTURE
people export visitor -o NEW
delete visitor -f right-index
delete visitor
people erase visitor
people import ROSTER --dry-run
people import ROSTER --yes
delete guest
schedule
schedule evenings 'daily 18:00-22:00'
schedule days 'mon-sat 08:00-18:00'
schedule days 'mon-fri 08:00-18:00'
group
group visitors --every-door --schedule evenings
group visitors --delete
schedule evenings --delete
holiday add HOLIDAY
holiday
holiday delete HOLIDAY
holiday import CALENDAR --dry-run
door
door open
door hold --for 1m
door lockdown
door normal
door pin off
alarm
alarm --clear
log -n 20
log --user id:1 -n 20
log --event denied --since TODAY
log --summary --since TODAY
log --csv NEW
token add kiosk --scope read
token
token delete kiosk
account add helper --kind enroller
account set helper --kind owner
account
account delete helper
page
display
model
"""
# They read every finger, so they are run once.
WHOLE_STORE = "doctor", "rotate", "backup BACKUP --json", "restore BACKUP --replace"


def time_round(fixture: Fixture, watch: Stopwatch) -> None:
    for line in COMMANDS.strip().splitlines():
        _timed(fixture, watch, line, {"FPEDGE_ACCOUNT_PASSWORD": fixture.password})


def time_whole_store(fixture: Fixture, watch: Stopwatch) -> None:
    variables: dict[str, str] = {}
    for line in WHOLE_STORE:
        printed = _timed(fixture, watch, line, variables)
        if line.startswith("backup"):
            variables["FPEDGE_RECOVERY_PHRASE"] = json.loads(printed)["phrase"]


def run_command(arguments: list[str], variables: dict[str, str]) -> tuple[int, str, str]:
    """Returns its status, its output and its errors."""
    command = [sys.executable, "-m", "fpedge", *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, stdin=subprocess.DEVNULL)
    return done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode()


def _timed(fixture: Fixture, watch: Stopwatch, line: str, variables: dict[str, str]) -> str:
    new, picture = fixture.folder / "new", fixture.folder / "new.png"
    values: dict[str, list[object]] = {
        "IMAGES": [*fixture.images[:-1]],
        "IMAGE": [fixture.images[-1]],
        "NEW": [new],
        "PICTURE": [picture],
        "BACKUP": [fixture.folder / "backup"],
        "ROSTER": [fixture.roster],
        "CALENDAR": [fixture.calendar],
        "HOLIDAY": [fixture.holiday],
        "TODAY": [fixture.today],
    }
    arguments = [str(one) for word in shlex.split(line) for one in values.get(word, [word])]
    run = watch.timed(f"fpedge {line}", run_command)
    status, printed, errors = run(arguments, environment(fixture.location) | variables)
    if status:
        raise FpedgeError(f"the benchmark's `fpedge {line}` failed: {errors.strip() or printed}")
    for path in (new, picture):
        path.unlink(missing_ok=True)
    return printed
