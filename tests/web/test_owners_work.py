"""What an owner does in a week, through the pages alone."""

import csv
import html
import io
import re
from datetime import date, timedelta
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from werkzeug.datastructures import MultiDict

from fakes.doors import usual_location
from fakes.pages import form_in, words_of
from fakes.sites import found_site
from fpedge.access.events import Event, Kind
from fpedge.access.schedule import weekly_minutes
from fpedge.store import log
from fpedge.web import week

CALENDAR = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:1
SUMMARY:Stocktaking
DTSTART;VALUE=DATE:{:%Y%m%d}
END:VEVENT
END:VCALENDAR
"""


def plan(page, text, **options):
    return page.post("roster", {"file": (io.BytesIO(text.encode()), "list.csv")} | options).text


def add(page, *names):
    form = form_in(plan(page, "\n".join(["name", *names])), "/owner/roster/apply")
    assert f"added {len(names)}" in page.said("roster/apply", form)


def people(cli):
    return {row["user"]: row for row in cli("people", "--json").objects}


def follow(page, shown, mark):
    address = re.search(f'{mark} href="/owner/(.*?)"', shown)
    return address and page.get(html.unescape(address[1]))


def test_people_are_found_however_they_are_typed_and_on_every_page(page):
    add(page, "Siobhán O\u2019Brien", *(f"Member {n:02}" for n in range(64)))
    for typed in ("Siobhan", "siobhán  o\u2019brien", "obrien"):
        assert "Siobhán O'Brien" in page.read(f"people?find={typed}")
    shown, seen = page.get("people?find=member"), []
    while shown:
        seen += re.findall(r"<strong>Member (\d+)", shown)
        shown = follow(page, shown, 'rel="next"')
    assert seen == [f"{n:02}" for n in range(64)]
    assert "Delete Member 63?" in page.read("person/delete?name=Member+63")
    assert "All 63 people found" in page.said("person/delete", {"name": "Member 63"})


def test_a_change_to_many_asks_first_and_reaches_only_those_that_it_named(cli, page):
    add(page, "Guest A", "Guest B", "Host")
    wanted = {"all": "on", "find": "guest", "action": "delete"}
    question = page.post("people", wanted).text
    assert "Delete 2 people? That is Guest A, Guest B." in words_of(question)
    cli("people", "add", "Guest C")
    assert "no longer the same" in page.said("people", form_in(question, "/owner/people"))
    assert len(people(cli)) == 4

    keys = re.findall('name="who" value="(.*?)"', page.get("people"))
    for action in ({"action": "suspend"}, {"action": "end", "until": "2999-05-01"}):
        question = page.post("people", {"who": keys[1:3]} | action).text
        page.post("people", form_in(question, "/owner/people"))
    changed = [name for name, one in people(cli).items() if one["disabled"] and one["until"]]
    assert changed == ["Guest B", "Guest C"]
    assert "All 2 people found" in page.read("people?show=suspended")


def test_a_roster_applies_only_what_was_shown(cli, page):
    add(page, "Ann", "Bob")
    shown = plan(page, "name\nCat", whole_list="on")
    assert "add 1 person, change 2" in words_of(shown)
    form = form_in(shown, "/owner/roster/apply")
    assert "answer the questions" in page.said("roster/apply", form).lower()
    cli("people", "add", "Dan")
    assert "nothing was applied" in page.said("roster/apply", form | {"sure": "on"})
    assert not any(one["disabled"] for one in people(cli).values())

    text = "name,Standing\nAnn,lapsed"
    assert "Under “Columns and encoding”" in words_of(plan(page, text))
    shown = plan(page, text, heading="Standing", meaning="active")
    page.post("roster/apply", form_in(shown, "/owner/roster/apply"))
    assert people(cli)["Ann"]["disabled"]
    assert "too large" in plan(page, "name\n" + "x" * (2 << 20))


def test_the_log_says_who_came_on_a_day_and_why_someone_was_refused(page, monkeypatch):
    monkeypatch.setattr("fpedge.web.log_parts.PART", 25)
    add(page, "Zoë Quinn", "Zoe Ward")
    days = [date.today() - timedelta(ago) for ago in (3, 2)]
    with usual_location().open(write=True) as store:
        zoe = store.require_person("Zoë Quinn")
        known = {"user": zoe.name, "person": zoe.key, "finger": "left-ring"}
        times = [f"{day}T12:{minute:02}:00+00:00" for day in days for minute in range(60)]
        log.append(store, [Event(Kind.OPENED, time, True, **known) for time in times])
        log.append(store, [Event(Kind.DENIED, times[-1], True, detail="disabled", **known)])
    query = f"user=quinn&since={days[0]}&until={days[0]}"
    first = page.get(f"log?{query}")
    assert [one.count("<time") for one in (first, follow(page, first, 'rel="next"'))] == [50, 10]
    assert len(list(csv.DictReader(io.StringIO(follow(page, first, 'id="csv"'))))) == 60
    assert "Zoë Quinn 60 entries" in page.read(f"log/summary?{query}")
    first = page.get("log/summary")
    assert [
        words_of(one).count("60 entries") for one in (first, follow(page, first, 'rel="next"'))
    ] == [1, 1]
    rows = csv.DictReader(io.StringIO(follow(page, first, 'id="csv"').removeprefix("\ufeff")))
    assert [(row["date"], row["entries"]) for row in rows] == [(str(day), "60") for day in days]
    assert "Who is meant? Zoë Quinn Zoe Ward" in page.read("log?user=zoe")
    assert page.get("log?event=refusals").count("<time") == 1
    assert "they were suspended" in page.read("person?name=Zoë+Quinn")


_CLOCK = st.integers(0, 47).map(lambda half: f"{half // 2:02}:{half % 2 * 30:02}")
_CLAUSE = st.tuples(
    st.sampled_from(week.DAY_WORDS), st.lists(_CLOCK, min_size=2, max_size=2, unique=True)
)


@settings(max_examples=40)
@given(st.lists(_CLAUSE, min_size=1, max_size=5))
def test_a_schedules_periods_say_what_its_hours_did(clauses):
    hours, form = "; ".join(f"{day} {'-'.join(span)}" for day, span in clauses), MultiDict()
    for number, (days, start, end) in enumerate(week.periods_of(hours)):
        form.update({"period": str(number), f"start-{number}": start, f"end-{number}": end})
        form.setlist(f"days-{number}", [week.DAY_WORDS[day] for day in days])
    for flags in ((False, False), (True, False), (False, True)):
        assert weekly_minutes(week.read_hours(form), *flags) == weekly_minutes(hours, *flags)


def test_a_stale_form_takes_no_pin_from_a_schedule_or_a_group(cli, page):
    assert "Mon-Fri 09:00 to 17:00" in page.submit("schedule", "schedules", name="Office")
    assert "on schedule Office" in page.submit("group", "groups", name="Staff", schedule="Office")
    for path, action in (("schedule?name=office", "schedules"), ("group?name=staff", "groups")):
        stale = page.form(path, f"/owner/{action}")
        assert "with a PIN" in page.said(action, stale | {"asks_pin": "on"})
        assert "was changed since" in page.said(action, stale)
    assert "Change that first" in page.submit("schedule/delete?name=office", "schedule/delete")
    assert "Deleted the group Staff" in page.submit("group/delete?name=staff", "group/delete")


def test_holidays_are_typed_or_uploaded(cli, page):
    soon = date.today() + timedelta(30)
    assert "Added a holiday" in page.said("holidays", {"first": "2099-12-24", "last": "2099-12-26"})
    assert "is over" in page.said("holidays", {"first": "2020-01-01"})
    for said in ("Stocktaking", "Nothing was added"):
        file = io.BytesIO(CALENDAR.format(soon).encode()), "work.ics"
        assert said in page.said("holidays/import", {"file": file})
    page.submit(f"holiday/delete?key={soon}", "holiday/delete")
    assert [row["holiday"] for row in cli("holiday", "--json").objects] == [
        "2099-12-24..2099-12-26"
    ]


def test_ending_a_hold_does_not_end_a_lockdown_that_began_meanwhile(cli, page):
    assert "Held open" in page.submit("door/hold", "door/hold")
    stale = page.form("door/normal", "/owner/door/normal")
    assert "Locked down" in page.submit("door/lockdown", "door/lockdown")
    assert "nothing was changed" in page.said("door/normal", stale)
    assert "stays shut" in page.submit("door/open", "door/open")
    assert cli("door", "--json").objects[0]["by"] == "owner, on the page"
    page.submit("door/normal", "door/normal")
    assert "Opened the door" in page.submit("door/open", "door/open")


def test_an_alarm_is_acknowledged_only_once_it_was_seen(page):
    page.shared.service.recorder.note(Kind.DURESS, "Door")
    assert "Duress alarm" in page.read("people")
    assert "was changed since" in page.said("alarms", {"seen": "2000-01-01T00:00:00+00:00"})
    assert "Duress alarm today at" not in page.submit("", "alarms")


def test_a_first_backup_shows_its_phrase_before_anything_depends_on_it(cli, page, monkeypatch):
    add(page, "Ann")
    cli("people", "set", "Ann", "--until", str(date.today() + timedelta(2)))
    assert re.search("Ann may enter only until.*There is no backup yet", page.read())
    assert "needs a recovery phrase" in page.said("backup")
    page.post("backup/phrase")  # one that is abandoned
    shown = page.post("backup/phrase").text
    with page.post("backup", form_in(shown, "/owner/backup") | {"written": "on"}) as first:
        assert first.status_code == 200
    with page.post("backup") as later:
        Path("file").write_bytes(later.data)
    assert "no backup" not in page.read()
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", " ".join(re.findall(r"<li>(\w+)</li>", shown)))
    assert "Ann" in cli("restore", "file", "--store", "elsewhere").out


def test_a_site_shows_its_doors_and_what_they_have_not_confirmed(cli, page):
    found_site(usual_location(), usual_location("back"))
    add(page, "Ann")
    assert "Staff: back;" in page.submit(
        "group", "groups", name="Staff", where="some", doors="back"
    )
    assert page.form("group?name=staff", "/owner/groups")["doors"] == "back"
    page.submit("person?name=Ann", "person/suspension")
    assert "back has not confirmed 1 change" in page.read()
    assert "Not yet confirmed by back" in page.submit(
        "door/lockdown", "door/lockdown", scope="site"
    )
    assert "It has not confirmed: Ann suspended, the lockdown." in page.read("site")
    assert "End the lockdown of the whole site?" in page.read("door/normal")
    assert "normal mode" in page.submit("door/normal", "door/normal")


def test_a_stale_form_does_not_stop_the_door_asking_for_a_pin(cli, page):
    cli("schedule", "Open", "mon 09:00-17:00")
    page.submit("door", "door/schedule", schedule="open")
    assert cli("door", "--json").objects[0]["outputs"][0]["schedule"].casefold() == "open"
    stale = page.form("door", "/owner/door/pin")
    assert "asks everyone" in page.said("door/pin", stale | {"wanted": "yes"})
    assert "was changed since" in page.said("door/pin", stale)


def test_a_token_is_shown_once(cli, page):
    (secret,) = re.findall(r"fpedge_\S+", page.submit("tokens", "tokens", name="CRM"))
    assert ("CRM" in page.get("tokens"), secret in page.get("tokens")) == (True, False)
    page.submit("token/delete?name=CRM", "token/delete")
    assert cli("token", "--json").objects == []
