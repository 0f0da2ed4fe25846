"""The model card: a manifest, for people."""

from collections.abc import Iterable
from importlib import resources
from typing import Any

from fpedge_training.calibrate import CHECKED_SCORES

GENERATED = "Only generated fingers were used, for the weights and for the int8 ranges."
REAL = "These networks have learned from real prints, so keep them as private as those: {}."


def model_card(manifest: dict[str, Any]) -> str:
    template = resources.files(__package__).joinpath("card.md.in").read_text("utf-8")
    real = [
        f"{k} ({v['real_prints']})" for k, v in manifest["training"].items() if v["real_prints"]
    ]
    return template.format(
        origin=REAL.format("; ".join(real)) if real else GENERATED,
        generation=manifest["generation"],
        sets=", ".join(f"`{name}`" for name in manifest["calibration"]["sets"]),
        training="\n".join(_training_table(manifest["training"])),
        parity="\n".join(parity_table(manifest["parity"])),
        conditions=", ".join(manifest["calibration"]["conditions"]),
        comparable=", ".join(f"`{name}`" for name in manifest["comparable"]) or "no other",
        left_out="\n".join(_left_out_table(manifest["calibration"]["left_out"])),
    )


def parity_table(parity: dict[str, dict[str, float]]) -> list[str]:
    return markdown_table(
        [
            "Form",
            "Mean EER",
            "Mean FNMR at FMR 0.1 %",
            "Embedding's EER",
            "Minutiae kept",
            "Bits changed",
        ],
        ([form, *(f"{100 * rate:.2f} %" for rate in row.values())] for form, row in parity.items()),
    )


def _training_table(training: dict[str, dict[str, Any]]) -> list[str]:
    def cells(row: dict[str, Any]) -> list[str]:
        stepped = (
            "{steps_done:,} of {settings[steps]:,}" if row["steps_done"] else "solved directly"
        )
        parts = ["{parameters:,}", "{settings[fingers]:,}", stepped, "{minutes:g}", "{hardware}"]
        return [part.format(**row) for part in parts]

    return markdown_table(
        ["Network", "Parameters", "Fingers", "Steps", "Minutes", "Last run on"],
        ([name, *cells(row)] for name, row in training.items()),
    )


def _left_out_table(rows: list[dict[str, Any]]) -> list[str]:
    def against_promise(row: dict[str, Any]) -> Iterable[str]:
        for score, count in row["false_matches"].items():
            yield f"{count} ({round(row['pairs'] * 10 ** (-int(score) / 10), 2):g})"

    return markdown_table(
        ["Set left out", "Impostor pairs", *(f"Score {score}" for score in CHECKED_SCORES)],
        ([f"`{row['set']}`", f"{row['pairs']:,}", *against_promise(row)] for row in rows),
    )


def markdown_table(heading: list[str], rows: Iterable[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows)]
