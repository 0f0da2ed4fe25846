"""The entry point: every way out of a command becomes a message and an exit status."""

import io
import os
import sys
from typing import NoReturn

import click

from fpedge import __version__
from fpedge.cli import (
    access,
    bench,
    demo,
    doctor,
    evaluate,
    export,
    inspect,
    install,
    log,
    model,
    people,
    quality,
    reader,
    safekeeping,
    serve,
    site,
    train,
    verify,
)
from fpedge.cli.options import backend_option, json_option, store_option
from fpedge.cli.output import Output, Status
from fpedge.errors import FpedgeError, UnusableCaptureError, explain
from fpedge_sensors.errors import NoFingerError, ReaderError

COMMANDS = [
    people.enroll,
    verify.verify,
    people.list_fingers,
    people.delete,
    safekeeping.backup,
    safekeeping.restore,
    safekeeping.rotate,
    access.people,
    access.schedule,
    access.group,
    site.site,
    log.log,
    serve.serve,
    serve.page,
    install.install,
    doctor.doctor,
    demo.demo,
    quality.quality,
    export.proxy,
    reader.reader,
    inspect.inspect,
    export.export,
    evaluate.evaluate,
    bench.bench,
    model.model,
    train.train,
]


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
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
    used = context.meta.get("site")
    if used and "shared" in used.committed and context.invoked_subcommand != "serve":
        site.pass_on_changes(context.obj)
    return status


def run(arguments: list[str]) -> int:
    output = Output()
    try:
        return fpedge.main(arguments, "fpedge", standalone_mode=False, obj=output) or Status.DONE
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
    sys.exit(run(sys.argv[1:]))
