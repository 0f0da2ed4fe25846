"""Load a folder of networks, checked against its manifest."""

import os

# onnxruntime's official builds report usage to their maker unless this is set before they load.
# It is set here so that every way to that library passes it. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
