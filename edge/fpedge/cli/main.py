"""The entry point: every way out of a command becomes a message and an exit status."""

import gc
import io
import os
import sys
from collections import UserDict
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import click

from fpedge import __version__
from fpedge.admin.site_sync import pass_on_changes
from fpedge.cli.options import backend_option, json_option, store_option
from fpedge.cli.output import Output, Status, logging_to
from fpedge.cli.progress import show_progress
from fpedge.errors import FpedgeError, UnusableCaptureError, explain
from fpedge.system.progress import reporting_to
from fpedge_sensors.errors import NoFingerError, ReaderError

COMMANDS = {  # each one's module and function
    "account": "account.account",
    "alarm": "alarm.alarm",
    "backup": "backup.backup",
    "bench": "bench.bench",
    "delete": "people.delete",
    "demo": "demo.demo",
    "display": "display.display",
    "doctor": "doctor.doctor",
    "door": "door.door",
    "enroll": "enroll.enroll",
    "eval": "evaluate.evaluate",
    "export": "export.export",
    "group": "groups.group",
    "holiday": "holiday.holiday",
    "inspect": "inspect.inspect",
    "install": "install.install",
    "list": "enroll.list_fingers",
    "log": "log.log",
    "model": "model.model",
    "page": "page.page",
    "people": "people.people",
    "proxy": "export.proxy",
    "quality": "quality.quality",
    "reader": "reader.reader",
    "restore": "backup.restore",
    "rotate": "backup.rotate",
    "schedule": "groups.schedule",
    "serve": "serve.serve",
    "site": "site.site",
    "token": "token.token",
    "train": "train.train",
    "verify": "verify.verify",
}
RARE_COLLECTIONS = 20_000  # objects; importing makes many, and none of them is garbage


class _OnUse(UserDict[str, Any]):
    def __getitem__(self, name: str) -> click.Command:
        module, function = self.data[name].split(".")
        command: click.Command = getattr(import_module(f"fpedge.cli.{module}"), function)
        return command


@click.group(commands=_OnUse(COMMANDS), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fpedge")
@backend_option
@store_option
@json_option
def fpedge() -> None:
    """Fingerprint recognition for a door.

    Exit status: 0 done or match, 1 no match, 2 wrong usage, 3 unusable capture,
    4 any other failure.
    """


@fpedge.result_callback()
@click.pass_context
def _pass_on(context: click.Context, /, status: Status | None) -> Status | None:
    used = context.meta.get("location")
    if used and "shared" in used.committed and context.invoked_subcommand != "serve":
        pass_on_changes(used)
    return status


def run(arguments: list[str]) -> int:
    output = Output()
    try:
        with logging_to(output), reporting_to(partial(show_progress, output)):
            status = fpedge.main(arguments, "fpedge", standalone_mode=False, obj=output)
        return status or Status.DONE
    except click.ClickException as error:
        error.show()
        return Status.USAGE
    except SystemExit as stop:  # click's answer to a closed pipe is 1, which here means no match
        return Status.FAILURE if stop.code else Status.DONE
    except click.Abort:
        output.fail("interrupted.")
    except (UnusableCaptureError, NoFingerError) as error:
        output.fail(str(error))
        return Status.UNUSABLE
    except Exception as error:  # Python's own exit status, 1, would read as "no match"
        if os.environ.get("FPEDGE_DEBUG") and not isinstance(
            error, FpedgeError | ReaderError | OSError
        ):
            sys.excepthook(type(error), error, error.__traceback__)
        output.fail(explain(error))
    return Status.FAILURE


def main() -> NoReturn:
    # Our matrices are small: starting BLAS threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(RARE_COLLECTIONS)
    status = run(sys.argv[1:])
    gc.freeze()  # or Python would search it all again on the way out
    sys.exit(status)
