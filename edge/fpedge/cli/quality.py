"""`quality`: is a capture good enough, and what would make it better?"""

from pathlib import Path

import click

from fpedge.cli.options import PATH, dpi_option, json_option
from fpedge.cli.output import Output, Status, describe_quality, quality_fields
from fpedge.errors import InputError
from fpedge.system.progress import progress


@click.command()
@click.argument("images", nargs=-1, required=True, type=PATH)
@dpi_option
@json_option
@click.pass_obj
def quality(out: Output, images: list[Path], dpi: float | None) -> Status:
    """Score each of IMAGES from 0 to 100, and say if the skin is dry or wet.

    Exits 0 only if all are usable.
    """
    return max(_judge(out, path, dpi) for path in progress(images, "judging"))


def _judge(out: Output, path: Path, dpi: float | None) -> Status:
    from fpedge.fingerprints.sample import Sample
    from fpedge.quality.assessment import Quality

    try:
        found = Sample.read(path, dpi).quality
    except InputError as error:
        out.fail(str(error), image=str(path), **quality_fields(Quality(hint=str(error))))
        return Status.FAILURE
    line = f"{path}: {'usable' if found.usable else 'unusable'}  {describe_quality(found)}"
    out.result({"image": str(path), **quality_fields(found)}, line)
    return Status.DONE if found.usable else Status.UNUSABLE
