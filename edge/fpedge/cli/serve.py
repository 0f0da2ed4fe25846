"""`serve`: the door's service."""

import signal
from contextlib import ExitStack, closing
from importlib import resources
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fpedge.cli.location import chosen_config, chosen_location
from fpedge.cli.options import backend_option, config_option, json_option, store_option
from fpedge.cli.output import Output, never_blocking
from fpedge.cli.reader_use import plain_reader, reader_option
from fpedge.errors import FpedgeError, require_extra
from fpedge.inference.backends import THREADS, asking_for

if TYPE_CHECKING:
    from fpedge.access.events import Event
    from fpedge.door.attempts import Attempt
    from fpedge.door.service import Service

RESULTS = {
    "opened": "match",
    "unknown": "no-match",
    "denied": "no-match",
    "signal": "no-match",
    "relocked": "retry",
    "wrong_pin": "no-match",
}


@click.command()
@click.option("--demo", is_flag=True, help="A simulated door and visitors, in a temporary store.")
@click.option("--example", is_flag=True, help="Print a settings file, and stop.")
@click.option("--relock", is_flag=True, help="Switch every relay off, and stop.")
@click.option("--quiet", is_flag=True, help="Print only faults, and so no names.")
@backend_option
@config_option
@reader_option
@store_option
@json_option
@click.pass_obj
def serve(
    out: Output, demo: bool, example: bool, relock: bool, quiet: bool, spec: str | None
) -> None:
    """Run the door until it is told to stop."""
    if example:
        click.echo(resources.files("fpedge.door").joinpath("example.toml").read_text(), nl=False)
        return
    with ExitStack() as stack:
        _on_stop(_leave)

        from fpedge.door.config import Config, with_reader
        from fpedge.door.heap import curb_fragmentation, release_loading_code
        from fpedge.door.outputs import Outputs
        from fpedge.system.paths import Places

        curb_fragmentation()
        if demo:
            from fpedge.door.demo import demo_door

            named = "config" in click.get_current_context().meta
            service, password = stack.enter_context(
                demo_door(chosen_config() if named else Config())
            )
            out.result({"password": password}, f"The owner's password: {password}")
        else:
            config = chosen_config()
            source = click.get_current_context().get_parameter_source("spec")
            if spec and (source is ParameterSource.COMMANDLINE or not config.reader):
                config = with_reader(config, spec)
            outputs = stack.enter_context(closing(Outputs(config)))  # locked before all else
            if relock:
                return
            from fpedge.door.service import Service
            from fpedge.inference.loading import current_networks

            if config.threads:
                stack.enter_context(asking_for(THREADS, config.threads))
            current_networks()
            release_loading_code()
            swap_problem = _lock_memory()  # before the key is read
            service = Service(chosen_location(create=True), outputs, plain_reader)
            if service.location.folder == Places.system().store:  # only the unit allows it
                service.health.report("memory", swap_problem)
        _on_stop(lambda *_: service.stop())
        stack.enter_context(never_blocking(out))
        _print_events(out, service, quiet)
        service.run(lambda: _ready(out, _open_page(out, service, stack)))


def _lock_memory() -> str | None:
    """Returns what is wrong, if it did not hold. The door works all the same."""
    from fpedge.system.swap import lock_memory

    try:
        lock_memory()
    except OSError as error:
        return (
            f"it is not locked, so keys and images can reach swap: {error}. "
            "Run `sudo fpedge install`, or turn swap off."
        )
    return None


def _on_stop(handler: Any) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
            signal.signal(number, handler)


def _leave(*_: object) -> None:
    raise SystemExit(0)


def _open_page(out: Output, service: Service, stack: ExitStack) -> str | None:
    """The door works without its page."""
    if not service.config.page.enabled:
        return None
    try:
        require_extra("door", "the page", "flask", "cheroot")
    except FpedgeError as error:
        out.warn(str(error))
        return None
    from fpedge.web.server import Pages

    return stack.enter_context(closing(Pages(service))).address


def _ready(out: Output, page: str | None) -> None:
    where = f" The display: {page}  The owner's view: {page}owner/" if page else ""
    out.result({"event": "ready", "page": page}, f"Ready.{where}")


def _print_events(out: Output, service: Service, quiet: bool) -> None:
    def logged(event: Event) -> None:
        lines = [
            "  ".join(
                filter(
                    None,
                    (event.time, event.event, event.user, event.finger, event.output, event.detail),
                )
            )
        ]
        if event.event == "fault":
            out.warn(str(event.detail))
            lines = []
        if not quiet:
            fields = {key: value for key, value in event.fields().items() if key != "number"}
            result = RESULTS.get(event.event) if event.user or event.event == "unknown" else None
            out.result(fields | {"result": result}, *lines)

    def unlogged(attempt: Attempt) -> None:
        if attempt.outcome in ("retry", "paused") and not quiet:
            hint = attempt.verdict.hint
            fields = {"event": "retry", "result": "retry", "where": attempt.where, "hint": hint}
            out.result(fields, f"retry  {hint}")

    service.listeners.append(logged)
    service.watchers.append(unlogged)
