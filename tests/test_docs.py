"""The docs link only to what exists, and print only commands and options that exist."""

import re
from pathlib import Path

import click
import pytest

from fpedge.cli.main import fpedge

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
SPAN = re.compile(r"`([^`]+)`")
CALL = re.compile(r"(?:^|[$&(] ?|sudo |-m |=\S+ )fpedge ([^#&|;)>\n]*)", re.M)
QUOTED = re.compile(r'"[^"\n$]*"')
OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
OF_OTHER_PROGRAMS = {"--system-site-packages", "--nnodes", "--standalone", "--rdzv-endpoint"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", SPAN.sub("", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def own_options(command):
    return {"--help"}.union(*([*one.opts, *one.secondary_opts] for one in command.params))


def all_options(command):
    return own_options(command).union(*map(all_options, getattr(command, "commands", {}).values()))


def is_known(call):
    """Capitals, dots and brackets stand for what the reader fills in, or may leave out."""
    command, words = fpedge, call.split()
    while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        if not (command := command.commands.get(words.pop(0))):
            return False
    options = all_options(command) if "..." in words[:1] else own_options(command)
    return set(OPTION.findall(" ".join(words))) <= options


def unknown_commands(page):
    blocks = [text for kind, text in BLOCK.findall(page.read_text()) if kind in ("sh", "console")]
    spans = [" ".join(span.split()) for span in SPAN.findall(prose(page))]
    lines = "\n".join([*blocks, *spans]).replace("\\\n", " ")
    calls = CALL.findall(QUOTED.sub("TEXT", lines))
    yield from (call for call in calls if not is_known(call))
    known = all_options(fpedge) | OF_OTHER_PROGRAMS
    for span in spans:
        if span.startswith("--") or span.partition(" ")[0] in fpedge.commands:
            yield from set(OPTION.findall(span)) - known


@each_page
def test_every_link_resolves(page):
    assert list(broken_links(page)) == []


@each_page
def test_every_command_and_option_exists(page):
    assert list(unknown_commands(page)) == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(), re.M))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_mistakes_are_found(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# A door's `id`\n[a](#a-doors-id) [b](#gone) [c](gone.md) `fpedge door shut` `--gone`\n"
        "```sh\nsudo fpedge door hold --for 1h\nfpedge door open --for 1h\n```\n"
    )
    assert list(broken_links(page)) == ["#gone", "gone.md"]
    assert list(unknown_commands(page)) == ["door open --for 1h", "door shut", "--gone"]
