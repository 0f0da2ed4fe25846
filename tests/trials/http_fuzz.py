"""Every phase of Schemathesis, against a running door with each scope that may write.

PYTHONPATH=tests python -m trials.http_fuzz [EXAMPLES [SEED]]
"""

import json
import os
import re
import sys
import tempfile

from fakes.api_checks import schemathesis
from fakes.api_clients import Client
from fakes.doors import running_door, usual_location
from fpedge.admin.tokens import add_token

PHASES = "examples,coverage,fuzzing,stateful"
SCOPES = {"people": "--exclude-tag", "door": "--include-tag"}


def trial(examples=20, seed=1):
    figures = {}
    with running_door("[page]\nport = 0", page=True) as door:
        for scope, option in SCOPES.items():
            api = Client(door.page, add_token(usual_location(), scope, scope)[1])
            pace = "--rate-limit", "90/s"  # under the API's own, whose refusals would test nothing
            done = schemathesis(api, examples, PHASES, option, "door", *pace, seed=seed)
            print(done.stdout, done.stderr, file=sys.stderr)
            cases = re.search(r"(\d+) generated", done.stdout)
            figures[scope] = {"passed": not done.returncode, "cases": cases and int(cases[1])}
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        print(json.dumps(figures := trial(*map(int, sys.argv[1:]))))
    sys.exit(not all(one["passed"] for one in figures.values()))
