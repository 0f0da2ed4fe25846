"""What the store can say: the log, and all that it holds of one person."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from fpedge.errors import InputError
from fpedge.store import Store, log
from fpedge.store.clock import local
from fpedge.store.people import access_of

COLUMNS = ("number", "time", "event", "user", "finger", "where", "detail")
# Where a spreadsheet, splitting on any of the usual marks, would see a formula begin.
_FORMULA = re.compile(r"(^|[,;\t\r\n])(?=[\s\"]*[-+=@\uff0b\uff0d\uff1d\uff20])")


def cells(entry: log.Entry) -> list[str]:
    when = f"{local(datetime.fromisoformat(entry.time)):%Y-%m-%d %H:%M:%S%z}"
    shown = vars(entry) | {"time": when if entry.certain else f"{when}?"}
    return [str(shown[column] or "") for column in COLUMNS]


def as_csv(entries: Iterable[log.Entry]) -> bytes:
    """With a byte order mark, without which Excel garbles accents."""
    rows = ([_FORMULA.sub(r"\1'", cell) for cell in cells(entry)] for entry in entries)
    csv.writer(text := io.StringIO()).writerows([COLUMNS, *rows])
    return text.getvalue().encode("utf-8-sig", "replace")


def disclose(store: Store, user: str, templates: bool = True) -> dict[str, Any]:
    fingers = [
        {
            **record.summary(),
            "consent": record.consent,
            "templates": [b64encode(view).decode() for view in record.views if templates],
            "proxy": record.proxy.hex(),
        }
        for record in store.records(store.fingers_of(user), set())
    ]
    entries = [vars(entry) for entry in log.search(store, log.Filter(user))[0]]
    if not (fingers or entries):
        raise InputError(f"the store holds nothing of {user}. `fpedge list` shows who is enrolled.")
    log.note_change(store, "exported", user=user)
    return {
        "user": user,
        "access": vars(access_of(store, user)),
        "fingers": fingers,
        "log": entries,
    }
