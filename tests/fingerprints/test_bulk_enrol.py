"""A folder of people's images."""

import shutil
from pathlib import Path


def lay_out(files):
    for name, paths in files.items():
        for number, path in enumerate(paths):
            (target := Path("people", name.format(number))).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, target)


def test_a_folder_of_people_is_enrolled_and_a_refusal_stops_nobody_else(cli, finger, blank):
    lay_out(
        {
            "Zoë Smith/{}.PNG": finger(0)[:3],
            "Zoë Smith/Left Thumb/{}.png": finger(1)[:3],
            "Zoë Smith/._{}.png": [blank],
            "ben_{}.png": finger(2)[:3],
            "carl/{}.png": [blank],
            "eve/{}.png": finger(2)[3:],
        }
    )
    outcome = cli("enroll", "--folder", "people", "--until", "2999-01-01", "--json")
    assert outcome.status == 4
    assert "enrolling" in outcome.err
    assert [(row["user"], row["finger"], row["result"]) for row in outcome.objects] == [
        ("ben", "right-index", "enrolled"),
        ("Zoë Smith", "right-index", "enrolled"),
        ("Zoë Smith", "left-thumb", "enrolled"),
        ("carl", "right-index", "refused"),
        ("eve", "right-index", "refused"),
    ]
    assert "already enrolled, as the right-index of ben" in outcome.err
    verdicts = cli("verify", "--json", *(finger(n)[4] for n in range(3))).objects
    assert [row["user"] for row in verdicts] == ["Zoë Smith", "Zoë Smith", "ben"]
    assert all(row["until"] for row in cli("people", "--json").objects)


def test_a_folder_that_cannot_be_meant_enrols_nobody(cli, finger):
    Path("people").mkdir()
    assert "holds no images" in cli("enroll", "--folder", "people").err
    assert cli("enroll", "ann", "--folder", "people").status == cli("enroll").status == 2
    assert not cli("list", "--json").objects


def test_each_oddity_of_a_folder_is_named_and_the_rest_is_enrolled(cli, finger):
    odd = ["ada_lovelace.png", "gus/right-index/day{}/a.png", "ben/photos/{}.png"]
    lay_out(dict.fromkeys(odd, finger(0)[:1]))
    lay_out({"ben/{}.png": finger(1)[:3], "eve_left-thumb_{}.png": finger(2)[:3]})
    outcome = cli("enroll", "--folder", "people")
    assert outcome.status == 4
    assert all(name in outcome.err for name in ("ada_lovelace.png", "day0", "ben/photos"))
    assert [(row["user"], row["finger"]) for row in cli("list", "--json").objects] == [
        ("ben", "right-index"),
        ("eve", "left-thumb"),
    ]
