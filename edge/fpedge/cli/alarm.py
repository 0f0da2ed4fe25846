"""`alarm`: duress, and a forced door."""

import click

from fpedge.access.dates import describe_time
from fpedge.access.events import Kind
from fpedge.cli.location import chosen_location
from fpedge.cli.options import json_option, store_option
from fpedge.cli.output import Output


@click.command()
@click.option("--clear", is_flag=True, help="Lower them, here and in Home Assistant.")
@store_option
@json_option
@click.pass_obj
def alarm(out: Output, clear: bool) -> None:
    """Show this door's alarms, of duress or a forced door. Each stays until it is cleared."""
    from fpedge.admin.alarms import clear_alarms, raised_alarms

    events = (clear_alarms if clear else raised_alarms)(chosen_location())
    if not events:
        out.result({"raised": False, "alarm": None}, "No alarm is raised.")
    for event in events:
        about = f"Duress: {event.user or 'someone erased'},"
        if event.event is Kind.FORCED:
            about = "The door was forced"
        line = f"{about} on {describe_time(event.time)}."
        out.result(
            {"raised": not clear, "alarm": event.fields()}, f"Cleared. {line}" if clear else line
        )
