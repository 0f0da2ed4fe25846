"""Networks that a user might have trained."""

import hashlib
import json
import shutil

import numpy as np
import onnx

from fpedge.inference.manifest import SHIPPED


def other_networks(folder, seed):
    """The shipped ones with their descriptor bits shuffled: as good, and not comparable."""
    shutil.copytree(SHIPPED, folder, ignore=shutil.ignore_patterns("*.tflite", "*.fp16.*", "*.pt"))
    model = onnx.load(path := folder / "descriptor.int8.onnx")
    output, order = model.graph.output[0], np.random.default_rng(seed).permutation(192)
    model.graph.initializer.append(onnx.numpy_helper.from_array(order, "order"))
    model.graph.node.append(
        onnx.helper.make_node("Gather", [output.name, "order"], ["new"], axis=1)
    )
    output.name = "new"
    onnx.save(model, path)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["sha256"] = {f: h for f, h in manifest["sha256"].items() if (folder / f).exists()}
    manifest["sha256"][path.name] = digest = hashlib.sha256(path.read_bytes()).hexdigest()
    manifest |= {"generation": digest[:16], "comparable": []}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder
