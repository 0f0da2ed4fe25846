"""`demo`: the whole path, with no hardware and no files."""

import tempfile
from pathlib import Path

import click

from fpedge.cli.options import json_option
from fpedge.cli.output import Output
from fpedge.cli.people import report_enrolment
from fpedge.cli.verify import report_verdict
from fpedge.errors import ModelError

PEOPLE = ("alice", "bob", "carol")
ENROLLED_IMPRESSIONS = 4


@click.command()
@json_option
@click.pass_obj
def demo(out: Output) -> None:
    """Enrol and verify synthetic fingers in a temporary store."""
    import numpy as np

    from fpedge.store import Site
    from fpedge.store.vault import FINGER
    from fpedge.synthetic.samples import sample_images
    from fpedge.workflows.enrol import Request, enrol
    from fpedge.workflows.roll import Roll
    from fpedge.workflows.sample import Sample
    from fpedge.workflows.verify import verify

    attempts = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Site.within(Path(folder)).open(write=True) as store,
    ):
        for number, name in enumerate(PEOPLE):
            *enrolled, later = sample_images(number, ENROLLED_IMPRESSIONS + 1)
            impressions = {f"{name} {n}": Sample.read(image) for n, image in enumerate(enrolled, 1)}
            report_enrolment(out, enrol(store, Request(name), impressions))
            attempts.append((f"{name} again", later, "match", name))
        roll = Roll.of(store.records(store.names(FINGER), set()))

    attempts.append(("a stranger", sample_images(len(PEOPLE), 1)[0], "no-match", ""))
    attempts.append(("an empty sensor", np.full((360, 320), 255, np.uint8), "retry", ""))
    for label, image, result, name in attempts:
        verdict = verify(Sample.read(image), roll)
        report_verdict(out, label, verdict)
        if (verdict.result, verdict.record.user if verdict.record else "") != (result, name):
            raise ModelError(f"{label} should have given {result}. Install fpedge again.")
    out.text("", "Next: fpedge enroll NAME IMAGE... and fpedge verify IMAGE")
