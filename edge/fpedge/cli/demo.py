"""`demo`: the whole path, with no hardware and no files."""

import tempfile
from pathlib import Path

import click

from fpedge.cli.enroll import report_enrolment
from fpedge.cli.options import json_option
from fpedge.cli.output import Output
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

    from fpedge.access.events import Kind
    from fpedge.admin.enrolment import Request, enrol
    from fpedge.door.decider import Decider
    from fpedge.door.recorder import Recorder
    from fpedge.fingerprints.sample import Sample
    from fpedge.store import Location
    from fpedge.synthetic.samples import sample_images

    with tempfile.TemporaryDirectory() as folder:
        location, cases = Location.within(Path(folder)), []
        for number, name in enumerate(PEOPLE):
            *enrolled, later = sample_images(number, ENROLLED_IMPRESSIONS + 1)
            impressions = {f"{name} {n}": Sample.read(image) for n, image in enumerate(enrolled, 1)}
            report_enrolment(out, enrol(location, Request(name), impressions))
            cases.append((f"{name} again", later, "match", name))
        cases.append(("a stranger", sample_images(len(PEOPLE), 1)[0], "no-match", ""))
        cases.append(("an empty sensor", np.full((360, 320), 255, np.uint8), "retry", ""))

        decider = Decider(location, Recorder(location), Kind.VERIFIED, learn=False)
        for label, image, result, name in cases:
            attempt = decider.image(Sample.read(image), "demo")
            report_verdict(out, label, attempt.verdict, person := attempt.person)
            if (attempt.verdict.result, person.name if person else "") != (result, name):
                raise ModelError(f"{label} should have given {result}. Install fpedge again.")
    out.text("", "Next: fpedge enroll NAME IMAGE... and fpedge verify IMAGE")
