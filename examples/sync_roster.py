"""Make a door's people agree with a membership system's CSV export. Run it each night.

    FPEDGE_TOKEN=... python sync_roster.py http://127.0.0.1:8420 members.csv

It needs a token with the scope `people`. Whoever is not in the file is suspended. If the door
doubts the file, as when it would suspend many people, nothing changes and the status is 1.
"""

import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

door, roster = sys.argv[1:]
request = Request(
    f"{door}/api/v1/roster?whole_list=true",
    Path(roster).read_bytes(),
    {"Authorization": f"Bearer {os.environ['FPEDGE_TOKEN']}", "Content-Type": "text/csv"},
)
try:
    with urlopen(request, timeout=600) as answer:
        result = json.load(answer)
except HTTPError as refusal:
    failure = json.load(refusal)
    sys.exit("\n".join([failure["error"], *failure.get("questions", [])]))
except OSError as error:
    sys.exit(f"No answer from {door}: {error}")

for person in result["people"]:
    print(person["result"], person["user"], "(suspended)" if person["disabled"] else "")
print(f"{result['added']} added, {result['changed']} changed, {result['unchanged']} unchanged.")
