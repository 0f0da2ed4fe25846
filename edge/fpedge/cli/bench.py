"""`bench`: latency and memory."""

from pathlib import Path
from typing import Any

import click

from fpedge.cli.options import PATH, dpi_option, json_option
from fpedge.cli.output import Output, table

READER = (
    "{reader} at {baud}: {touch_to_decision_s:.2f} s from touch to decision; after the last byte, "
    "{after_last_byte_ms:.2f} ms + {extract_and_search_ms:.1f} ms to extract and search; "
    "waiting takes {waiting_core_share:.2%} of a core"
)


@click.command()
@click.argument("folders", nargs=-1, type=PATH)
@click.option("--readers", is_flag=True, help="Time simulated serial readers instead.")
@dpi_option
@json_option
@click.pass_obj
def bench(out: Output, folders: list[Path], readers: bool, dpi: float | None) -> None:
    """Time each stage on one thread, on synthetic images or on those in FOLDERS.

    If nbis-py is installed, it is timed on the same images in the same run.
    """
    from fpedge.evaluation import bench as benchmarks
    from fpedge.evaluation.dataset import image_files

    if readers:
        from fpedge.evaluation.reader_bench import time_readers

        for row in time_readers():
            out.result(row, READER.format(**row))
        return
    context = click.get_current_context()
    for folder in folders or [context.with_resource(benchmarks.synthetic_folder())]:
        timings, templates = benchmarks.time_images(image_files(folder), dpi)
        _report(out, folder.resolve().name, timings)
    _report(out, "store", benchmarks.time_stores(templates))
    machine = benchmarks.describe_machine()
    line = "{machine}, {back_end}; networks {model_bytes:,} bytes; peak memory {peak_memory_mb} MB"
    out.result(machine, line.format(**machine))


def _report(out: Output, title: str, timings: dict[str, Any]) -> None:
    rows = [[f"{title} (ms)", "mean", "p50", "p95", "p99"]]
    rows += [
        [f"  {stage}", *(f"{ms:.3f}" for ms in laps.values())]
        for stage, laps in timings["ms"].items()
    ]
    ratios = timings.get("times_faster_than_nbis", {}).items()
    notes = [f"  {stage}: {ratio:.1f} times the speed of nbis-py" for stage, ratio in ratios]
    out.result({"set": title, **timings}, *table(rows), *notes, "")
