"""`eval`: error rates on labelled folders."""

from pathlib import Path
from typing import Any

import click

from fpedge.cli.options import PATH, backend_option, dpi_option, json_option
from fpedge.cli.output import Output, table

RATES = {
    "eer": "EER",
    "fnmr_at_fmr_0.01": "FNMR at FMR 1 %",
    "fnmr_at_fmr_0.001": "FNMR at FMR 0.1 %",
    "fnmr_at_fmr_0.0001": "FNMR at FMR 0.01 %",
}
DOOR = (
    "{accepted} of {attempts} accepted at score {threshold:.1f} ({accepted_after_learning} with "
    "learning, {accepted_in_large_door} among 400 fingers); {wrong_finger} wrong; "
    "{refused_enrolments} enrolment(s) refused"
)
MEAN_DOOR = (
    "{accepted:.1%} accepted ({accepted_after_learning:.1%} with learning, "
    "{accepted_in_large_door:.1%} among 400 fingers)"
)
STRANGERS = (
    "{admitted} of {attempts} admitted ({promised:.2g} promised); the best scored {best_score:.0f},"
    " against {threshold:.0f} for {fingers} fingers"
)
ACROSS = "{shared_fingers} shared finger(s); {reaching_50} of their {mated_pairs} pairs score 50"
DISCARD = (
    "FNMR at score 50 is {fnmr_at_score_50:.2%}, and {fnmr_after_discard:.2%} without the worst "
    "tenth of the images"
)
EMBEDDING = (
    "EER {embedding_eer:.2%}; {embedding_shortlisted:.2%} of matching pairs in the first 1 %"
)


@click.command("eval")
@click.argument("folders", nargs=-1, required=True, type=PATH)
@click.option("--plots", type=PATH, metavar="FOLDER", help="Write the plots there.")
@click.option(
    "--enrol",
    "enrolled",
    type=click.IntRange(1, 16),
    help="Impressions that each finger enrols at the door.  [default: half]",
)
@click.option(
    "--scale", type=click.FloatRange(0.4, 2), default=1.0, help="Resize every image by this factor."
)
@click.option(
    "--rotate",
    type=click.FloatRange(0, 180),
    default=0.0,
    help="Turn each image at random, by up to these degrees.",
)
@click.option(
    "--crop",
    type=click.IntRange(32, 2000),
    help="Keep a square of these pixels a side, at the print's centre.",
)
@click.option(
    "--off-centre",
    type=click.FloatRange(0, 1000),
    default=0.0,
    help="Move each crop these pixels, in a random direction.",
)
@click.option(
    "--shift",
    type=click.FloatRange(0, 1000),
    default=0.0,
    help="Move each image at random in its frame, by up to these pixels.",
)
@click.option("--gabor", is_flag=True, help="Enhance each image with Gabor filters first.")
@click.option("--bits", type=click.IntRange(1, 8), default=8, help="Keep these bits of each pixel.")
@click.option(
    "--as-reader",
    "reader",
    type=click.Choice(["r307", "r503", "gt511"]),
    help="See each image through that reader's window, and count its early looks too.",
)
@click.option(
    "--residue",
    type=click.IntRange(1, 100_000),
    metavar="TRIALS",
    help="Also try residue and scratches, this often in each folder.",
)
@click.option("--proxies", is_flag=True, help="Also try to tell fingers by their proxies.")
@click.option(
    "--no-tail", is_flag=True, help="Skip the count of rare false matches, which is slow."
)
@backend_option
@dpi_option
@json_option
@click.pass_obj
def evaluate(
    out: Output,
    /,
    folders: list[Path],
    plots: Path | None,
    enrolled: int | None,
    residue: int | None,
    proxies: bool,
    no_tail: bool,
    dpi: float | None,
    **conditions: Any,
) -> None:
    """Measure error rates over all pairs in each of FOLDERS (ISO/IEC 19795-1).

    Name the images FINGER_IMPRESSION, such as 101_1.png, or PERSON_FINGER_IMPRESSION.
    """
    from fpedge.evaluation.conditions import Conditions
    from fpedge.evaluation.dataset import read_dataset, run_trial
    from fpedge.evaluation.early_tail import measure_early_tail
    from fpedge.evaluation.pool import Pool
    from fpedge.evaluation.proxy_audit import audit_proxies
    from fpedge.evaluation.report import Report, assess, mean_summary
    from fpedge.evaluation.residue_trials import try_residue
    from fpedge.evaluation.tail import measure_tail
    from fpedge.inference.loading import current_manifest, current_networks

    reports: list[Report] = []
    manifest = current_manifest()
    datasets = [read_dataset(folder) for folder in folders]

    def conclude(summary: dict[str, Any], lines: list[str]) -> None:
        """The tail goes with the last result: the mean, or the only set."""
        if not no_tail:
            pool = Pool.of(datasets, [report.trial.samples for report in reports])
            summary["tail"] = measure_tail(pool, manifest)
            if conditions["reader"]:
                summary["tail"]["false_matches"] |= measure_early_tail(pool, manifest)
            lines += ["", *_describe_tail(summary["tail"])]
        out.result(summary, *lines)

    for dataset in datasets:
        trial = run_trial(dataset, current_networks(), dpi, Conditions(**conditions))
        reports.append(assess(trial, manifest, enrolled))
        summary = reports[-1].summary()
        if residue:
            summary["residue"] = try_residue(trial, manifest, residue, bool(conditions["reader"]))
        if proxies:
            summary["proxies"] = audit_proxies(trial, manifest)
        if len(datasets) == 1:
            conclude(summary, _describe(summary))
        else:
            out.result(summary, *_describe(summary), "")
    if len(reports) > 1:
        mean = mean_summary(reports)
        conclude(mean, [f"Mean of {len(reports)} sets", *table(_mean_rows(mean))])
    if plots:
        from fpedge.evaluation.plots import write_plots

        out.text(*(f"Wrote {path}" for path in write_plots(reports, plots)))


def _describe(summary: dict[str, Any]) -> list[str]:
    title = (
        "{set}: {images} images of {fingers} fingers; {mated_pairs} mated and {non_mated_pairs} "
        "non-mated pairs; 95 % intervals by resampling each {resampled_by}"
    )
    fixed = "FNMR {fnmr_at_score_40:.2%}, FMR {fmr_at_score_40:.4%}"
    rows = [
        ["  Failures to extract", summary["failures_to_extract"]],
        *_rate_rows(summary),
        ["  At score 40", fixed.format(**summary)],
        ["  Rank 1, 5, 10", "{rank_1:.2%}, {rank_5:.2%}, {rank_10:.2%}".format(**summary)],
        *(
            [f"  False matches, {group.replace('_', ' ')}", _against_promise(**counts)]
            for group, counts in summary["false_matches"].items()
        ),
        ["  Door", DOOR.format(**summary["door"])],
        ["  Quality", DISCARD.format(**summary) + f"; {summary['unusable']} unusable"],
        ["  Embedding alone", EMBEDDING.format(**summary)],
    ]
    for part in ("residue", "proxies"):
        for name, figures in summary.get(part, {}).items():
            line = ", ".join(f"{key} {value:.4g}" for key, value in figures.items())
            rows.append([f"  {part.title()}, {name}".replace("_", " "), line.replace("_", " ")])
    return [title.format(**summary), *table(rows)]


def _describe_tail(pooled: dict[str, Any]) -> list[str]:
    rows = [
        [
            f"  False matches, {group.replace('_', ' ')}",
            _against_promise(c["pairs"], **c["observed"]),
        ]
        for group, c in pooled["false_matches"].items()
    ]
    rows.append(["  Strangers at a door", STRANGERS.format(**pooled["strangers_at_a_door"])])
    if pooled["shared_fingers"]:
        rows.append(["  Across folders", ACROSS.format(**pooled, **pooled["across_folders"])])
    return [f"The tail, over all {pooled['images']} images", *table(rows)]


def _against_promise(pairs: int, **reached: int) -> str:
    return ", ".join(
        f"{count} at {score} ({pairs * 10 ** (-int(score) / 10):.3g} promised)"
        for score, count in reached.items()
    )


def _mean_rows(mean: dict[str, Any]) -> list[list[str]]:
    return [
        *_rate_rows(mean),
        ["  FNMR at score 40", f"{mean['fnmr_at_score_40']:.2%}"],
        ["  Door", MEAN_DOOR.format(**mean["door"])],
        ["  Quality", DISCARD.format(**mean)],
        ["  Embedding alone", EMBEDDING.format(**mean)],
    ]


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
