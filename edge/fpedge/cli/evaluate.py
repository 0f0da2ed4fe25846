"""`eval`: error rates on labelled folders."""

from pathlib import Path
from typing import Any

import click

from fpedge.cli.options import PATH, dpi_option, json_option
from fpedge.cli.output import Output, table

RATES = {
    "eer": "EER",
    "fnmr_at_fmr_0.01": "FNMR at FMR 1 %",
    "fnmr_at_fmr_0.001": "FNMR at FMR 0.1 %",
    "fnmr_at_fmr_0.0001": "FNMR at FMR 0.01 %",
}


@click.command("eval")
@click.argument("folders", nargs=-1, required=True, type=PATH)
@click.option("--plots", type=PATH, metavar="FOLDER", help="Write det.png and cmc.png here.")
@dpi_option
@json_option
@click.pass_obj
def evaluate(out: Output, folders: list[Path], plots: Path | None, dpi: float | None) -> None:
    """Measure error rates over all pairs in each of FOLDERS (ISO/IEC 19795-1).

    Name the images FINGER_IMPRESSION, such as 101_1.png, or PERSON_FINGER_IMPRESSION.
    """
    from fpedge.evaluation.dataset import read_dataset, run_trial
    from fpedge.evaluation.report import assess, mean_summary
    from fpedge.inference.loading import current_manifest, current_networks

    reports = []
    for dataset in [read_dataset(folder) for folder in folders]:
        trial = run_trial(dataset, current_networks(), dpi)
        reports.append(assess(trial, current_manifest().calibration))
        summary = reports[-1].summary()
        out.result(summary, *_describe(summary), "")
    if len(reports) > 1:
        mean = mean_summary(reports)
        out.result(mean, f"Mean of {len(reports)} sets", *table(_rate_rows(mean)))
    if plots:
        from fpedge.evaluation.plots import write_plots

        out.text(*(f"Wrote {path}" for path in write_plots(reports, plots)))


def _describe(summary: dict[str, Any]) -> list[str]:
    title = (
        "{set}: {images} images of {fingers} fingers; {mated_pairs} mated and {non_mated_pairs} "
        "non-mated pairs; 95 % intervals by resampling each {resampled_by}"
    )
    fixed = "FNMR {fnmr_at_score_40:.2%}, FMR {fmr_at_score_40:.4%}"
    door = "{accepted} of {attempts} accepted, {wrong_finger} wrong, at score {threshold:.1f}"
    rows = [
        ["  Failures to extract", summary["failures_to_extract"]],
        *_rate_rows(summary),
        ["  At score 40", fixed.format(**summary)],
        ["  Rank 1, 5, 10", "{rank_1:.2%}, {rank_5:.2%}, {rank_10:.2%}".format(**summary)],
        ["  Half enrolled, half tried", door.format(**summary["door"])],
    ]
    return [title.format(**summary), *table(rows)]


def _rate_rows(summary: dict[str, Any]) -> list[list[str]]:
    unresolved = [f"fnmr_at_fmr_{fmr:g}" for fmr in summary.get("unresolved_fmr", [])]
    return [
        [
            f"  {label}",
            "{value:.2%}  ({low:.2%} to {high:.2%})".format(**summary[key])
            + ("  too few pairs: taken at no false match" if key in unresolved else ""),
        ]
        for key, label in RATES.items()
    ]
