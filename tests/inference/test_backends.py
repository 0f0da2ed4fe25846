"""The same templates, whatever runs the networks."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

import fpedge
from fpedge.inference.backends import CPU, CUDA
from fpedge.inference.loading import current_manifest, current_networks, loading_meanwhile
from fpedge.inference.manifest import NETWORKS, SHIPPED, SLIM


@pytest.mark.parametrize("name", [*NETWORKS, SLIM])
def test_the_tflite_networks_are_integers_throughout(name):
    details = Interpreter(str(SHIPPED / f"{name}.int8.tflite")).get_tensor_details()
    assert {tensor["dtype"] for tensor in details} <= {np.int8, np.int32}


@pytest.mark.parametrize("backends", [("litert", "onnxruntime"), ("onnxruntime", "litert")])
def test_a_finger_enrolled_on_one_back_end_matches_on_the_other(cli, finger, backends):
    assert cli("--backend", backends[0], "enroll", "ann", *finger(0)[:4]).status == 0
    outcome = cli("verify", "--backend", backends[1], "--json", finger(0)[4], finger(1)[4])
    assert [row["result"] for row in outcome.objects] == ["match", "no-match"]


def test_litert_takes_any_size_from_several_threads(finger, monkeypatch):
    whole = np.asarray(Image.open(finger(0)[0]))
    images = [whole[:rows, : rows - 37] for rows in range(230, 360, 13)]
    monkeypatch.setenv("FPEDGE_BACKEND", "onnxruntime")
    expected = list(map(fpedge.extract, images))
    monkeypatch.setenv("FPEDGE_BACKEND", "litert")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fpedge.extract, images))
    assert found == list(map(fpedge.extract, images))
    for ours, theirs in zip(found, expected, strict=True):
        assert fpedge.compare(ours, theirs) > 0.7 * fpedge.compare(theirs, theirs) > 100


def test_the_networks_for_gpus_agree_with_the_int8_ones():
    patches = np.sin(np.random.default_rng(0).uniform(0.5, 2, (9, 1, 1, 1)) * np.arange(40))
    bits = [
        CPU.load(current_manifest().read(f"descriptor.{form}"))(patches.repeat(40, 2).astype("f"))[
            0
        ]
        for form in (CPU.form, CUDA.form)
    ]
    assert ((bits[0] > 0) == (bits[1] > 0)).mean() > 0.9


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cuda", "has no CUDAExec"), ("tensorrt", "has no TensorrtExec"), ("tpu", "is no back end")],
)
def test_a_back_end_that_is_asked_for_and_missing_is_an_error(
    cli, finger, monkeypatch, name, cause
):
    cli("enroll", "ann", *finger(0)[:2])
    monkeypatch.setenv("FPEDGE_BACKEND", name)
    outcome = cli("verify", finger(0)[4])
    assert (outcome.status, cause in outcome.err) == (4, True)


def test_without_litert_the_default_still_runs_and_asking_for_it_fails(
    cli, finger, monkeypatch, tmp_path
):
    monkeypatch.setenv("FPEDGE_MODELS", str(shutil.copytree(SHIPPED, tmp_path / "models")))
    monkeypatch.setattr("fpedge.inference.backends.find_spec", lambda name: name == "onnxruntime")
    assert "onnxruntime" in cli("doctor").out
    assert ".[litert]" in cli("--backend", "litert", "quality", finger(0)[0]).err


def test_real_prints_match_across_back_ends_as_well_as_on_one(shared, monkeypatch):
    files, made = sorted(shared("data/fvc2000-db3").glob("*.png")), []
    for name in ("onnxruntime", "litert"):
        monkeypatch.setenv("FPEDGE_BACKEND", name)
        made.append(list(map(fpedge.extract, files)))
    mates = [(a, b) for a in range(len(files)) for b in range(a - a % 8, a)]
    alike, across = (
        np.array([fpedge.compare(made[0][a], other[b]) for a, b in mates]) for other in made
    )
    assert across.mean() == pytest.approx(alike.mean(), rel=0.02)
    assert (across < 50).sum() <= (alike < 50).sum() + 1


def test_telemetry_is_off_before_onnxruntime_loads_even_with_no_network(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = """
import os, sys
from fpedge.inference.backends import CPU
assert "onnxruntime" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
CPU.describe()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("backend", ["onnxruntime", "litert"])
def test_more_threads_give_the_same_template(finger, backend, monkeypatch):
    monkeypatch.setattr(
        "fpedge.system.parallel._process.may_fork", True
    )  # for the tests that follow
    monkeypatch.setenv("FPEDGE_BACKEND", backend)
    alone = fpedge.extract(finger(0)[0])
    monkeypatch.setenv("FPEDGE_THREADS", "2")
    assert fpedge.extract(finger(0)[0]) == alone
    monkeypatch.setenv("FPEDGE_THREADS", "many")
    with pytest.raises(fpedge.ModelError, match="FPEDGE_THREADS"):
        fpedge.extract(finger(0)[0])


def test_models_that_load_meanwhile_are_ready_after_and_their_errors_wait(monkeypatch, tmp_path):
    monkeypatch.setenv("FPEDGE_MODELS", str(tmp_path / "models"))
    with loading_meanwhile():
        pass
    with pytest.raises(fpedge.ModelError, match="FPEDGE_MODELS"):
        current_networks()
    shutil.copytree(SHIPPED, tmp_path / "models")
    with loading_meanwhile():
        pass
    shutil.rmtree(tmp_path / "models")
    assert current_networks().generation == current_manifest().generation
