"""What long commands say of their progress."""

import shutil
import sys
from pathlib import Path

from fpedge.cli.output import Output
from fpedge.cli.progress import show_progress
from fpedge.system.parallel import on_every_core
from fpedge.system.progress import progress, reporting_to


def test_progress_lines_come_only_on_request_and_change_no_other_line(cli, finger):
    for name, number in (("ada", 0), ("ben", 1)):
        Path("people", name).mkdir(parents=True)
        shutil.copy(finger(number)[0], Path("people", name))
    plain, asked = (
        cli("enroll", "--folder", "people", "--json", "--store", store, *options)
        for store, options in (("one", []), ("other", ["--progress"]))
    )
    counts = [line for line in asked.objects if "progress" in line]
    assert counts[0] == {"progress": "enrolling", "done": 0, "total": 2}
    assert counts[-1] == {"progress": "enrolling", "done": 2, "total": 2}
    results = [line | {"enrolled": None} for line in asked.objects if line not in counts]
    assert (results, asked.err) == ([line | {"enrolled": None} for line in plain.objects], "")


def test_many_quick_items_make_few_lines_and_the_last_count_is_printed():
    lines = []
    out = Output(as_json=True, with_progress=True, write=lambda text, _: lines.append(text))
    with reporting_to(lambda job: show_progress(out, job)):
        assert sum(progress(iter(range(10_000)), "adding")) == sum(range(10_000))
    assert len(lines) < 100
    assert lines[-1] == '{"progress": "adding", "done": 10000, "total": null}'


def test_a_light_job_has_a_bar_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr("fpedge.cli.progress.BAR_DELAY", 0)
    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        with reporting_to(lambda job: show_progress(Output(), job)):
            list(progress("abc", "spelling"))
        assert ("spelling" in capsys.readouterr().err) == is_terminal


def test_a_library_call_prints_nothing(capsys):
    assert on_every_core(abs, [-1], "counting") == [1]
    assert capsys.readouterr() == ("", "")
