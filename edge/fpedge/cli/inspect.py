"""`inspect`: a picture of what the pipeline saw."""

from pathlib import Path

import click

from fpedge.cli.options import PATH, dpi_option, json_option
from fpedge.cli.output import Output


@click.command()
@click.argument("image", type=PATH)
@click.argument("other", type=PATH, required=False)
@click.option(
    "-o", "--output", type=PATH, default="inspect.png", show_default=True, help="The PNG to write."
)
@dpi_option
@json_option
@click.pass_obj
def inspect(out: Output, image: Path, other: Path | None, output: Path, dpi: float | None) -> None:
    """Draw the mask, ridge field and minutiae of IMAGE, and those that pair with OTHER.

    The picture shows the fingerprint: delete it when you are done.
    """
    from fpedge.api import compare
    from fpedge.evaluation import pictures
    from fpedge.imaging.files import load_scan
    from fpedge.inference.loading import current_networks
    from fpedge.recognition.extractor import extract
    from fpedge.recognition.matcher import paired_minutiae

    paths = [image, other] if other else [image]
    scans = [load_scan(path, dpi) for path in paths]
    seen = [extract(scan, current_networks()) for scan in scans]
    templates = [extraction.template for extraction in seen]
    pairs = paired_minutiae(*templates) if other else []
    pictures.save(pictures.draw(scans, seen, pairs), output)

    together = {"score": round(compare(*templates), 2), "pairs": len(pairs)} if other else {}
    for path, template in zip(paths, templates, strict=True):
        count = len(template.rows)
        fields = {"image": str(path), "dpi": template.dpi, "minutiae": count}
        out.result(
            {**fields, **together, "picture": str(output)},
            f"{path}: {count} minutiae, read at {template.dpi:g} dpi",
        )
    if other:
        out.text(f"{len(pairs)} minutiae pair up; score {together['score']:.0f}")
    out.text(f"Wrote {output}")
