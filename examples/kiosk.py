"""Greet members at a reader: python kiosk.py [READER]"""

import sys

import fpedge

spec = sys.argv[1] if len(sys.argv) > 1 else None
with fpedge.open_store(actor="kiosk") as store, store.reader(spec) as reader:
    print("Touch the sensor.", flush=True)
    while True:
        answer = store.verify_touch(reader, timeout=10)
        if answer:
            print(f"Welcome, {answer.user}.", flush=True)
        elif answer.outcome != "nobody":
            print(answer.hint or "That finger is not known.", flush=True)
