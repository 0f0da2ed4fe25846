"""`doctor`: what is wrong, and how to mend it."""

import click

from fpedge.cli.options import config_option, json_option, store_option
from fpedge.cli.output import Output, Status, table
from fpedge.cli.place import chosen_config, chosen_site
from fpedge.cli.touching import plain_reader
from fpedge.errors import InputError, explain


@click.command()
@click.option("--repair", is_flag=True, help="First mend each of the store's files from the other.")
@config_option
@store_option
@json_option
@click.pass_obj
def doctor(out: Output, repair: bool) -> Status:
    """Check the store, key, models, backup, readers, clock and board. Exits 4 on a fault."""
    from fpedge.door.config import Config
    from fpedge.door.diagnosis import check_door
    from fpedge.workflows import checkup

    if repair:
        checkup.repair(chosen_site())
    findings = [checkup.check_models(), *checkup.check_store(chosen_site())]
    try:
        config = chosen_config()
    except (InputError, OSError) as error:
        config = Config()
        findings.append(checkup.Finding("settings", "fault", explain(error)))
    findings += check_door(chosen_site(), config, plain_reader)
    for finding in findings:
        out.result(vars(finding))
    out.text(*table([[f.status, f.check, f.detail] for f in findings]))
    return Status.FAILURE if any(f.status == "fault" for f in findings) else Status.DONE
