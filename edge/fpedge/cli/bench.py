"""`bench`: latency and memory."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from fpedge.cli.options import PATH, backend_option, dpi_option, json_option
from fpedge.cli.output import Output, table
from fpedge.inference.backends import MOST_THREADS, THREADS, asking_for

READER = (
    "{reader} at {baud}: {first_byte_to_lock_s:.2f} s from the first byte to the lock (p90 "
    "{first_byte_to_lock_p90_s:.2f}), and {whole_frame_s:.2f} s by whole frames",
    "  {opened_early} opened early; the others were held up by {most_holdup_s:.3f} s at most, and "
    "their answers differ by {answers_differ_s[0]:+.2f} to {answers_differ_s[1]:+.2f} s",
    "  of {touches} touches by {fingers} fingers, {accepted} accepted "
    "({accepted_by_whole_frames} by whole frames), {relocked} locked again and {wrong} wrong; "
    "waiting takes {waiting_core_share:.2%} of a core",
)
NOTES = {
    "gmac_an_image": "{gmac_an_image:.2f} GMAC an image; templates of up to "
    "{largest_template_bytes} bytes",
    "exhaustive_matches": "among generated fingers, {lost_to_the_shortlist} of an exhaustive "
    "search's {exhaustive_matches} matches were lost, and {wrong_matches} were wrong",
    "service_peak_mb": "the service's peak memory is {service_peak_mb} MB",
    "verify_peak_mb": "verify takes {verify_in_imports:.2f} times the imports, and "
    "{verify_peak_mb} MB at its peak",
    "board": "{board} ({machine}, {cores} cores), Python {python}; {back_end}, {threads} thread(s)",
    "model_bytes": "networks of {model_bytes[minutiae]:,}, {model_bytes[descriptor]:,} and "
    "{model_bytes[embedding]:,} bytes; this run's peak memory is {peak_memory_mb} MB",
}
THROTTLED = {
    True: "the processor was throttled, so these times are too long. Cool it, or check its supply",
    False: "the processor was not throttled",
    None: "this machine does not say whether it was throttled",
}


@click.command()
@click.argument("folders", nargs=-1, type=PATH)
@click.option(
    "--fingers",
    type=click.IntRange(1, 1_000_000),
    default=1000,
    show_default=True,
    help="In the largest store. Each takes two extractions' time to make, and 25 kB of disk.",
)
@click.option("--save", type=PATH, metavar="FILE", help="Keep the run, as JSON lines.")
@click.option("--against", type=PATH, metavar="FILE", help="Compare with a run that was saved.")
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the run, as PNG, SVG or PDF.")
@click.option(
    "--calls", is_flag=True, help="Time each command, page, HTTP route and Python call instead."
)
@click.option(
    "--people",
    type=click.IntRange(2, 100_000),
    multiple=True,
    default=(10, 1000, 10_000),
    show_default=True,
    help="In the store for those. Give it again for more stores.",
)
@click.option(
    "--rounds", type=click.IntRange(1, 100), default=3, show_default=True, help="Of those calls."
)
@click.option("--readers", is_flag=True, help="Time simulated serial readers instead.")
@click.option(
    "--touches",
    type=click.IntRange(1, 10_000),
    default=12,
    show_default=True,
    help="At each of those.",
)
@click.option(
    "--slow", type=click.FloatRange(1, 100), default=1.0, help="Slow their doors so many times."
)
@click.option(
    "--threads", type=click.IntRange(1, MOST_THREADS), default=1, help="For each network."
)
@backend_option
@dpi_option
@json_option
@click.pass_obj
def bench(
    out: Output,
    folders: list[Path],
    fingers: int,
    save: Path | None,
    against: Path | None,
    plot: Path | None,
    calls: bool,
    people: tuple[int, ...],
    rounds: int,
    readers: bool,
    touches: int,
    slow: float,
    threads: int,
    dpi: float | None,
) -> None:
    """Time each stage on one thread, on synthetic images or on those in FOLDERS.

    Then time searches, whole commands and the service, in stores of its own that are filled with
    generated fingers. If nbis-py is installed, it is timed on the same images in the same run.
    """
    from fpedge.bench.calls import time_calls
    from fpedge.bench.readers import time_readers
    from fpedge.bench.saved import read_medians
    from fpedge.bench.suite import run_suite

    click.get_current_context().with_resource(asking_for(THREADS, threads))
    if calls and (readers or plot or folders):
        raise click.UsageError("--calls cannot go with --readers, --plot or FOLDERS.")
    if readers:
        for row in time_readers(folders, dpi, touches, slow):
            out.result(row, *(line.format(**row) for line in READER))
        return
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("name a .png, .svg or .pdf file.", param_hint="--plot")
    for path in filter(None, (save, plot)):
        path.parent.stat()  # a wrong name should show before the run
    saved, sections = read_medians(against) if against else {}, []
    by_size = calls and not (out.as_json or against)
    for section in time_calls(people, rounds) if calls else run_suite(folders, dpi, fingers):
        sections.append(section)
        if not by_size:
            _report(out, section, saved)
    if by_size:
        _report_by_size(out, sections)
    if save:
        save.write_text("".join(json.dumps(section) + "\n" for section in sections))
    if plot:
        from fpedge.bench.plot import draw

        draw(sections, saved, plot)


def _report_by_size(out: Output, sections: list[dict[str, Any]]) -> None:
    """For each kind of call, one table with a column for each store."""
    for kind in dict.fromkeys(section["calls"] for section in sections):
        own = [section for section in sections if section["calls"] == kind]
        rows = [[f"{kind} (median ms)", *(f"{one['people']:,} people" for one in own)]]
        for call in own[0]["ms"]:
            rows.append([f"  {call}", *(f"{one['ms'][call]['p50']:.0f}" for one in own)])
        out.text(*table(rows), "")


def _report(out: Output, section: dict[str, Any], saved: Mapping[tuple[str, str], float]) -> None:
    title, times = section["set"], section.get("ms", {})
    changes = {
        s: lap["p50"] / saved[title, s] - 1 for s, lap in times.items() if (title, s) in saved
    }
    rows = [[f"{title} (ms)", "mean", "p50", "p95", "p99", "p50 against saved" * bool(changes)]]
    for stage, laps in times.items():
        change = f"{changes[stage]:+.0%}" if stage in changes else ""
        rows.append([f"  {stage}", *(f"{ms:.3f}" for ms in laps.values()), change])
    ratios = section.get("times_faster_than_nbis", {}).items()
    notes = [f"{stage}: {ratio:.1f} times the speed of nbis-py" for stage, ratio in ratios]
    notes += [note.format(**section) for key, note in NOTES.items() if key in section]
    if "throttled" in section:
        heat = section["temperature_c"]
        notes.append(THROTTLED[section["throttled"]] + (f"; it is at {heat:.0f} C" if heat else ""))
    fields = section | ({"p50_change": changes} if saved else {})
    out.result(fields, *(table(rows) if times else [title]), *(f"  {note}" for note in notes), "")
