"""Every example in the first release's docs works, or has its upgrade step in the changelog."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from fpedge.cli.main import COMMANDS, fpedge
from fpedge.cli.output import Output
from fpedge.door.config import load_config
from fpedge.synthetic.samples import endless_touches
from fpedge_sensors.simulators import simulate


@pytest.fixture
def examples(release):
    def blocks(language, pages="*"):
        files = [*release.tree.glob(f"{pages}.md"), *release.tree.glob(f"docs/{pages}.md")]
        text = "".join(file.read_text() for file in files)
        return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.M | re.S)

    return blocks


def commands(blocks):
    lines = re.findall(r"(?:^|[$&:] |sudo |-m |npz )fpedge ([^#&\n]*)", "".join(blocks), re.M)
    return list(map(shlex.split, lines))


def test_every_command_is_still_understood(examples):
    every = commands(examples("sh|console"))
    assert len(every) > 50
    for words in every:
        command, parent = fpedge, None
        while command:
            context = command.make_context("", words, parent, obj=Output())
            words, parent = [*context._protected_args, *context.args], context
            is_group = isinstance(command, click.Group) and words
            command = is_group and command.commands[words.pop(0)]


def test_every_option_is_still_there(cli, release):
    def options(command):
        own = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        return own.union(*map(options, getattr(command, "commands", {}).values()))

    text = "".join(file.read_text() for file in release.tree.glob("docs/*.md"))
    named = set(re.findall(r"[` \[](--[a-z][a-z-]*)", " ".join(re.findall(r"`[^`\n]+`", text))))
    of_others = {"--system-site-packages", "--nnodes", "--standalone", "--rdzv-endpoint", "--now"}
    assert named - options(fpedge) - of_others == {"--help"}
    assert set(re.findall(r"`fpedge ([a-z]+)", text)) <= set(COMMANDS)


def test_the_examples_of_access_and_backups_run(cli, examples, finger, monkeypatch):
    cli("schedule", "weekdays", "weekdays")
    cli("enroll", "ada", "-f", "left-ring", *finger(0)[:3])
    refused = []
    with simulate("r307", endless_touches(2, seed=0)) as module:
        monkeypatch.setenv("FPEDGE_READER", module.port)
        for words in commands(examples("sh", "access") + examples("sh", "store")):
            if "--door" in words:  # those of a site
                words = [*words[:2], "--every-door"]
            if (outcome := cli(*words, "--json")).status:
                refused.append(outcome.objects[0]["error"])
            elif words[0] == "backup":
                monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", outcome.objects[0]["phrase"])
    assert ["already has a right-index" in refused[0], "--replace" in refused[1]] == [True] * 2
    assert len(refused) == 2  # as they were: the second enrolment, and a restore over a store
    Path("roster.csv").write_text(*examples("csv"))
    assert cli("people", "import", "roster.csv").status == 0
    assert cli("people", "--json").objects[-1]["disabled"]


def test_the_settings_and_programs_run(examples, finger, monkeypatch):
    Path("door.toml").write_text("".join(examples("toml", "[hm]*")))
    assert load_config(Path("door.toml")).pins()["relay"].gpio == 23
    for name, path in zip(("first.png", "second.png"), finger(2), strict=False):
        Path(name).symlink_to(path)
    start = "from fpedge.synthetic.samples import sample_images; images = sample_images(2, 2)\n"
    with simulate("r307", endless_touches(2, seed=0)) as module:
        for program in examples("python"):
            program = program.replace("open_reader()", f"open_reader({module.port!r})")
            done = subprocess.run([sys.executable, "-c", start + program], capture_output=True)
            assert (done.returncode, b"no match" in done.stdout) == (0, False), done.stderr
