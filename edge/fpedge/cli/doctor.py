"""`doctor`: what is wrong, and how to mend it."""

import click

from fpedge.cli.location import chosen_config, chosen_location
from fpedge.cli.options import config_option, json_option, store_option
from fpedge.cli.output import Output, Status, table
from fpedge.cli.reader_use import plain_reader
from fpedge.errors import InputError, explain


@click.command()
@click.option("--repair", is_flag=True, help="First mend each of the store's files from the other.")
@click.option("--reset-clock", is_flag=True, help="First take the system's time as right.")
@click.option("--take-mqtt-id", is_flag=True, help="First take the MQTT id of a door that is gone.")
@config_option
@store_option
@json_option
@click.pass_obj
def doctor(out: Output, repair: bool, reset_clock: bool, take_mqtt_id: bool) -> Status:
    """Check the store, key, models, backup, readers, clock and board. Exits 4 on a fault."""
    from fpedge.admin import repair as mends
    from fpedge.admin.doctor import Finding, check_models, check_store
    from fpedge.admin.mqtt_id import take_id
    from fpedge.door.config import Config
    from fpedge.door.diagnosis import check_door

    if repair:
        mends.repair(chosen_location())
    if reset_clock:
        mends.reset_clock(chosen_location())
    if take_mqtt_id:
        taken = take_id(chosen_location())
        out.text(f"The door takes the MQTT id {taken}. Run `fpedge doctor` again in a moment.")
    findings = [check_models(), *check_store(chosen_location())]
    try:
        config = chosen_config()
    except (InputError, OSError) as error:
        config = Config()
        findings.append(Finding("settings", "fault", explain(error)))
    findings += check_door(chosen_location(), config, plain_reader)
    for finding in findings:
        out.result(vars(finding))
    out.text(*table([[f.status, f.check, f.detail] for f in findings]))
    return Status.FAILURE if any(f.status == "fault" for f in findings) else Status.DONE
