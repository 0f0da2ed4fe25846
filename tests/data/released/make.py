"""Write the files beside this script. Run it with the code of commit 1ea14ec installed.

Ann enrols whole prints of generated finger 0. Ben enrols a small sensor's frames of finger 1, and
his record learns from more. The key protects nothing else.
"""

import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image

import fpedge
from fpedge.cli.main import run
from fpedge.synthetic.samples import sample_images

here = Path(__file__).parent.resolve()
ann, ben = sample_images(0, 4), sample_images(1, 12)
(here / "whole.template").write_bytes(fpedge.extract(ann[0]).to_bytes())
(here / "small.template").write_bytes(fpedge.extract(ben[0][84:276, 64:256]).to_bytes())

with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ.update(HOME=scratch, FPEDGE_STORE=f"{scratch}/store", FPEDGE_KEY_FILE="keys")
    for n, image in enumerate(ann):
        Image.fromarray(image).save(f"ann{n}.png")
    for n, image in enumerate(ben):
        top = 84 if n < 4 else 10 + 150 * (n % 2)
        Image.fromarray(image[top : top + 192, 64:256]).save(f"ben{n}.png")
    for name in ("ann", "ben"):
        assert run(["enroll", name, *(f"{name}{n}.png" for n in range(4))]) == 0
    run(["verify", *(f"ben{n}.png" for n in range(4, 12))])
    shutil.copytree("store", here / "store", dirs_exist_ok=True)
    shutil.copy("keys", here)
