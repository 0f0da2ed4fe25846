"""Whatever is not a finger is `retry`: it is never enrolled, and never matches."""

import matplotlib.cbook
import pytest
from PIL import Image

import fpedge
from fakes.not_fingers import KINDS, picture


@pytest.mark.parametrize("kind", KINDS)
def test_patterns_give_empty_templates(kind):
    assert [len(fpedge.extract(picture(kind, seed)).minutiae) for seed in range(10)] == [0] * 10


@pytest.mark.parametrize("dpi", [250, 350, 500, 700, 1000])
@pytest.mark.parametrize("name", ["grace_hopper.jpg", "Minduka_Present_Blue_Pack.png", "logo2.png"])
def test_photographs_give_empty_templates(name, dpi):
    path = matplotlib.cbook.get_sample_data(name, asfileobj=False)
    assert not len(fpedge.extract(path, dpi).minutiae)


def test_the_commands_ask_for_another_try(cli, finger):
    files = [f"{kind.__name__}.png" for kind in KINDS]
    for kind, file in zip(KINDS, files, strict=True):
        Image.fromarray(picture(kind, 0)).save(file)
        assert cli("enroll", "eve", file).status == 3
    assert cli("list", "--json").objects == []
    cli("enroll", "ann", *finger(0))
    outcome = cli("verify", "--json", *files)
    assert outcome.status == 3
    assert {(row["result"], row["score"]) for row in outcome.objects} == {("retry", 0)}
