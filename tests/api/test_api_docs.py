"""The examples in docs/api.md run, one after another."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/api.md"


def test_the_examples_run(finger, capsys):
    for name, path in zip(("first.png", "second.png", "third.png"), finger(0), strict=False):
        Path(name).symlink_to(path)
    names = {}
    for example in re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S):
        exec(example, names)
    printed, errors = capsys.readouterr()
    lines = printed.splitlines()
    assert (lines[0], lines[-3:], errors) == ("Welcome, ada", ["match", "ben", "ben"], "")
    assert "100% Enrolled the right-index of ben." in lines
    assert "denied lockdown" in printed
    assert len(names["template"].minutiae)
