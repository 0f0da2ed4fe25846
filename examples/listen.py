"""Print what happens at a door. After a break, it goes on from the last event that it printed.

    FPEDGE_TOKEN=... python listen.py http://127.0.0.1:8420

A token of any scope will do. Give an entry's number too, to start after that one.
"""

import json
import os
import sys
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

door, *start = sys.argv[1:]
headers = {"Authorization": f"Bearer {os.environ['FPEDGE_TOKEN']}"}
if start:
    headers["Last-Event-ID"] = start[0]

while True:
    try:
        with urlopen(Request(f"{door}/api/v1/events", headers=headers), timeout=30) as stream:
            message = {}
            for line in stream:
                if line != b"\n":
                    field, _, value = line.decode().partition(": ")
                    message[field] = value.strip()
                    continue
                if "data" in message:  # a blank line ends a message
                    event = json.loads(message["data"])
                    shown = [event.get(key) for key in ("time", "event", "user", "detail")]
                    print(*filter(None, shown), flush=True)
                if "id" in message:
                    headers["Last-Event-ID"] = message["id"]
                message = {}
    except HTTPError as refusal:
        if refusal.code < 429:  # trying again would not help
            sys.exit(json.load(refusal)["error"])
    except (OSError, HTTPException) as error:
        print(f"No answer from {door}: {error}", file=sys.stderr)
    time.sleep(1)
