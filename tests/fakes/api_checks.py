"""Try the HTTP API against its own OpenAPI document, with Schemathesis."""

import subprocess
import sys

# That check expects every request that fits the document to succeed. But the document cannot say
# which groups exist, or that a PIN may not be 123456.
UNCHECKABLE = "positive_data_acceptance"


def schemathesis(client, examples, phases, *options, seed=1):
    """The finished process. The stream of events is left out, since it never ends."""
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{client.page}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {client.token}"),
        *("--checks", "all", "--exclude-checks", UNCHECKABLE),
        *("--exclude-path", "/api/v1/events", "--phases", phases),
        *("--seed", seed, "--max-examples", examples, "--generation-database", "none"),
        *("--suppress-health-check", "all", "--no-color", *options),
    ]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)
