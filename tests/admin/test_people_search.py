"""Finding people."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from fakes.doors import damage, usual_location
from fpedge.admin import people_search
from fpedge.admin.people_search import Query, group_sizes, matching, search_people
from fpedge.store import Record

NOW = datetime.now(UTC)
PEOPLE = {
    "Zoë O'Neil": {"member_id": "007", "groups": ("staff",), "schedule": "Days"},
    "Anne-Marie Müller": {"member_id": "A-17", "suspensions": frozenset(["roster"])},
    "Émile Łukasz Sørensen": {"end": NOW - timedelta(days=1), "groups": ()},
    "Iş\u0131k Straße": {"end": NOW + timedelta(days=3), "groups": ("staff",)},
    "王 小明": {"end": NOW + timedelta(days=30)},
    "Ada": {"member_id": "170"},
}
ZOE, ANNE, EMILE, ISIK, WANG, ADA = PEOPLE


@pytest.fixture
def location():
    with (location := usual_location()).open(write=True) as store:
        for name, limits in PEOPLE.items():
            store.save_person(person := replace(store.new_person(name), **limits))
        store.write_record(Record(person.key, "right-index", "2027", ()))
    return location


def names(location, *paging, **query):
    return [one.person.name for one in search_people(location, Query(**query), *paging).profiles]


def test_a_search_forgives_spelling(location):
    for name, ways in {
        ZOE: ["zoe", "ZOË", "oneil", "O\u2019Neil", "o neil", "neil,  zoe\u0308", "id:7"],
        ANNE: ["anne marie", "annemarie", "Anne-Marie", "muller", "a17", "id:a-17"],
        EMILE: ["emile lukasz sorensen", "\uff25mile"],
        ISIK: ["ISIK", "IŞIK strasse"],
        WANG: ["小明"],
    }.items():
        assert [names(location, text=way) for way in ways] == [[name]] * len(ways)
    assert names(location, text="7") == [ZOE, ADA, ANNE]  # the whole id comes first
    assert names(location, text="id:17") == names(location, text="zoe muller") == []
    generated = location.read(lambda store: store.find_person(WANG).id)
    assert names(location, text=generated) == [WANG]


def test_filters_and_pages(location):
    assert names(location) == [ADA, ANNE, EMILE, ISIK, ZOE, WANG]
    assert names(location, 2, 3) == [EMILE, ISIK, ZOE]
    assert search_people(location, Query(suspended=False), 9) == ([], 5)
    assert names(location, group="Staff") == [ISIK, ZOE]
    assert names(location, group="staff", text="zoe") == names(location, schedule="days") == [ZOE]
    assert names(location, group="none") == names(location, expired=True) == [EMILE]
    assert names(location, suspended=True) == [ANNE]
    assert names(location, has_finger=True) == [ADA]
    assert ADA not in names(location, has_finger=False)
    assert names(location, ends_within=timedelta(days=7)) == [ISIK]
    assert location.read(group_sizes) == {"staff": 2, "everywhere": 3}


def test_a_search_follows_changes_and_keeps_none_that_were_abandoned(location):
    assert len(names(location)) == 6
    with location.open() as store:
        store.save_person(replace(store.find_person(ZOE), name="Yan"))
        assert len(matching(store, Query("yan"))) == 1
    assert names(location, text="yan") == []
    with location.open(write=True) as store:
        store.delete_person(store.find_person(ZOE))
        store.save_person(replace(store.find_person(ADA), groups=("staff",)))
    assert names(location, group="staff") == [ADA, ISIK]
    assert "zoe" not in str(people_search._listing)


def test_someone_whose_entry_is_damaged_is_still_found(location):
    damage(location, "person", location.read(lambda store: store.find_person(ADA).key))
    assert names(location, suspended=True) == [ADA, ANNE]
