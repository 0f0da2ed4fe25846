"""What the owner's view costs, in a real service with a simulated reader. Use an idle machine.

PYTHONPATH=tests python -m trials.page_speed [pages] [memory]

`pages` times each page with 10,000 people and a full log. `memory` has 1,000 people with a
finger each: it gives the service's peak memory, and times a touch with and without five phones.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from http.cookiejar import CookieJar
from pathlib import Path
from statistics import median
from threading import Event as Flag
from threading import Thread
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from fakes.doors import Hands, Socket, usual_location
from fakes.pages import form_in
from fpedge.access.dates import iso
from fpedge.access.events import Event, Kind
from fpedge.access.model import Person, generated_id
from fpedge.admin import display_key, enrolment, groups
from fpedge.admin.accounts import reset_first_owner
from fpedge.admin.changes import Changes
from fpedge.bench.galleries import _fillers
from fpedge.fingerprints.sample import Sample
from fpedge.store import log
from trials.costs import FPEDGE, figure

PASSWORD, PIN = "correct horse", "804716"
SETTINGS = "trust_clock = true\n[page]\nport = 0\n[keypad]\ndisplay = true"
LOG_DAYS, ROUNDS, TOUCHES, PHONES = 85, 5, 80, 5


def fill(people, with_fingers):
    """Returns the address of someone who has a finger."""
    location, chance, hand = usual_location(), random.Random(0), Hands()
    everyone = [
        Person(chance.randbytes(12).hex(), f"Member {n}", (f"team {n % 10}",), str(n + 1000))
        for n in range(people - 1)
    ]
    count, now = log.MOST_PAGES * log.PAGE, datetime.now(UTC)
    crowd = [record for number in range(4) for record in _fillers(number)]
    with location.open(write=True) as store:
        for number, person in enumerate(everyone):
            store.write_person(person)
            if number < with_fingers:
                store.write_record(replace(crowd[number % len(crowd)], person=person.key))
        times = (iso(now - timedelta(LOG_DAYS) * (1 - n / count)) for n in range(count))
        visits = zip(times, chance.choices(everyone, k=count), strict=True)
        log.append(
            store,
            (
                Event(Kind.OPENED, when, True, one.name, "right-index", "Door", person=one.key)
                for when, one in visits
            ),
        )
    groups.set_schedule(location, "Daytime", "daily 06:00-22:00")
    for number in range(10):
        groups.set_group(location, f"Team {number}", [], "Daytime")
    request = enrolment.Request("Ada", changes=Changes(member_id="7", groups=("everywhere",)))
    enrolment.enrol(location, request, {str(n): Sample.read(hand(1)) for n in range(4)})
    reset_first_owner(location, PASSWORD)
    return f"id:{generated_id(everyone[0].key)}"


def paths(who):
    day = date.today() - timedelta(LOG_DAYS - 5)
    return [
        *("", "people", "people?page=20", "people?find=membér+77", "people?show=no-finger"),
        *("people?group=team+3", "people/new", f"person?name={who}", f"enrol?name={who}"),
        *(f"person/delete?name={who}", "roster", "log", f"log?user={who}", "log?user=member+77"),
        *("log?user=nobody", "log?event=alarms", f"log?since={day}&until={day}", "log/summary"),
        *(f"log/summary?since={day}&until={day}", "schedules", "schedule?name=daytime", "holidays"),
        *("groups", "group?name=team+3", "door", "door/open", "door/hold", "door/lockdown"),
        *("health", "site", "backup", "accounts", "tokens", "more"),
    ]


class Phone:
    def __init__(self, page):
        self.page = page
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        self.send("login", {"password": PASSWORD})

    def ask(self, path, data=None, headers=()):
        with self._opener.open(Request(self.page + path, data, dict(headers))) as reply:
            return reply.read().decode()

    def get(self, path, headers=()):
        return self.ask(f"owner/{path.replace('é', '%C3%A9')}", None, headers)

    def send(self, path, form):
        return self.ask(f"owner/{path}", urlencode(form).encode())

    def keep_polling(self, stop, delay):
        """As the home page does."""
        while not stop.wait(delay):
            self.get("", {"X-Poll": "1"})
            delay = 2


@contextmanager
def served():
    Path("door.toml").write_text(SETTINGS)
    plug, hand = Socket(), Hands()
    command = [*FPEDGE, "serve", "--config", "door.toml", "--reader", plug.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        rows = map(json.loads, service.stdout)
        page = next(row["page"] for row in rows if row["event"] == "ready")

        def result():
            return next(row["event"] for row in rows if row.get("result"))

        def touch():
            """Milliseconds from the finger's arrival until the door opens."""
            while True:
                image, began = hand(1), time.monotonic()
                plug.waiting.put(image)
                if result() == "opened":
                    return 1000 * (time.monotonic() - began)

        try:
            yield service, page, touch, result
        finally:
            service.terminate()
            plug.unplug()


def milliseconds(work, *arguments):
    began = time.monotonic()
    work(*arguments)
    return round(1000 * (time.monotonic() - began))


def pages():
    """Each round follows a change to the store, so that no page is answered from memory."""
    who = fill(10_000, with_fingers=100)
    with served() as (_, page, touch, _):
        signing_in = milliseconds(Phone, page)  # with the first home page, which lists everyone
        phone, times = Phone(page), {path: [] for path in paths(who)}
        for _ in range(ROUNDS + 1):
            touch()
            time.sleep(1)
            for path, own in times.items():
                own.append(milliseconds(phone.get, path))
    usual = {f"/{path}": median(own[1:]) for path, own in times.items()}
    first = {"signing in": signing_in} | {f"/{path}": own[0] for path, own in times.items()}
    return {"slowest_ms": max(usual.values()), "median_ms": usual, "first_visit_ms": first}


def type_pin(phone, result):
    form = form_in(phone.get("person?name=Ada"), "/owner/person/pin")
    shown = phone.send("person/pin", form | {"pin": PIN, "again": PIN})
    phone.send("person/pin/entry", form_in(shown, "/owner/person/pin/entry"))
    key = display_key.finish_pairing(usual_location(), display_key.start_pairing(usual_location()))
    headers = {"X-Display-Key": key, "Content-Type": "application/json"}
    for number, pressed in enumerate(f"7#{PIN}#", 1):
        press = {"key": pressed, "run": "trial", "number": number}
        phone.ask("display/key", json.dumps(press).encode(), headers)
    assert result() == "opened"


def memory():
    who = fill(1000, with_fingers=1000)
    with served() as (service, page, touch, result):
        touch()
        phones, before = [Phone(page) for _ in range(PHONES)], figure(service, "status", "VmHWM")
        for path in paths(who):
            phones[0].get(path)
        phones[0].get("log?csv=1")
        type_pin(phones[0], result)
        times = {0: [], PHONES: []}
        for count in (0, PHONES, PHONES, 0):
            stop = Flag()
            for number, phone in enumerate(phones[:count]):
                Thread(target=phone.keep_polling, args=(stop, 2 * number / PHONES)).start()
            for _ in range(TOUCHES // 2):
                time.sleep(random.uniform(0.4, 0.8))
                times[count].append(touch())
            stop.set()
        Phone(page)
        peaks = {"after_signing_in": before, "in_the_end": figure(service, "status", "VmHWM")}
    return {
        "peak_mb": {when: peak * 1024 // 10**6 for when, peak in peaks.items()},
        "touch_ms": {f"{count} phones": round(median(own)) for count, own in times.items()},
    }


if __name__ == "__main__":
    figures = {}
    for part in (one for one in (pages, memory) if one.__name__ in sys.argv or not sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["HOME"] = folder
            figures[part.__name__] = part()
    print(json.dumps(figures, indent=2, ensure_ascii=False))
