"""`doctor`: what is wrong, and how to mend it."""

import click

from fpedge.cli.options import json_option, store_option
from fpedge.cli.output import Output, Status, table
from fpedge.cli.place import chosen_site


@click.command()
@click.option("--repair", is_flag=True, help="First mend each of the store's files from the other.")
@store_option
@json_option
@click.pass_obj
def doctor(out: Output, repair: bool) -> Status:
    """Check the store, its key and backup, and the models. Exits 4 on a fault."""
    from fpedge.workflows import checkup

    if repair:
        checkup.repair(chosen_site())
    findings = [checkup.check_models(), *checkup.check_store(chosen_site())]
    for finding in findings:
        out.result(vars(finding))
    out.text(*table([[f.status, f.check, f.detail] for f in findings]))
    return Status.FAILURE if any(f.status == "fault" for f in findings) else Status.DONE
