"""`train`: the desktop side."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fpedge.cli.options import PATH, json_option
from fpedge.cli.output import Output
from fpedge.errors import FpedgeError

run_argument = click.argument("run", type=PATH)
folders_argument = click.argument("folders", nargs=-1, required=True, type=PATH)
config_option = click.option(
    "--config", type=PATH, help="A TOML file of settings that differ from `fpedge train config`."
)


@click.group()
def train() -> None:
    """Train, quantise and export the networks (needs the `train` extra).

    RUN is a folder for checkpoints; the same command resumes from them. Training uses a GPU
    if there is one, and several processes under `torchrun ... -m fpedge train ...`.
    """


@train.command("config")
def show_config() -> None:
    """Print the settings that trained the shipped networks."""
    from fpedge_training.config import default_text

    click.echo(default_text(), nl=False)


def _network_command(name: str, summary: str) -> Callable[..., Any]:
    @train.command(name, help=summary)
    @run_argument
    @config_option
    @json_option
    @click.pass_obj
    def command(out: Output, run: Path, config: Path | None) -> None:
        _train(out, [name], run, config)

    return command


_network_command("minutiae", "Train the minutiae network on synthetic fingers.")
_network_command("descriptor", "Train the descriptor network on what the minutiae network sees.")
_network_command("embedding", "Fit the embedding to what the other two networks see.")


@train.command()
@run_argument
@click.argument("folders", nargs=-1, type=PATH)
@config_option
@json_option
@click.pass_obj
def skin(out: Output, run: Path, folders: list[Path], config: Path | None) -> None:
    """Train the skin classifier on generated prints, or on those in FOLDERS.

    Each of FOLDERS holds three folders of images: dry, standard and wet.
    """
    _require_extra()
    from fpedge_training.config import load_config
    from fpedge_training.skin import train_skin

    path, tested = train_skin(load_config(config), run, list(folders))
    out.result(
        {"result": "trained", "model": str(path), **tested},
        "Right for {accuracy:.1%} of the {tested} prints kept out of training.".format(**tested),
        f"Wrote {path}. Set FPEDGE_SKIN_MODEL to that file to use it.",
    )


@train.command()
@run_argument
@folders_argument
@config_option
@json_option
@click.pass_obj
def export(out: Output, run: Path, folders: list[Path], config: Path | None) -> None:
    """Write int8 networks, their manifest and a model card to RUN/models.

    FOLDERS hold real prints, named as for `fpedge eval`. They calibrate the score and give the
    parity report of torch, fp32 and int8; no weight depends on them.
    """
    _export(out, run, folders, config)


@train.command("all")
@run_argument
@click.argument("folders", nargs=-1, type=PATH)
@config_option
@json_option
@click.pass_obj
def everything(out: Output, run: Path, folders: list[Path], config: Path | None) -> None:
    """Train every network; then, if FOLDERS are given, export."""
    from fpedge.evaluation.dataset import read_dataset

    for folder in folders:  # a mistake should show now, not after hours of training
        read_dataset(folder)
    if _train(out, ["minutiae", "descriptor", "embedding"], run, config) and folders:
        _export(out, run, folders, config)


def _train(out: Output, names: list[str], run: Path, config_file: Path | None) -> bool:
    """True in the one process that should report and export."""
    _require_extra()
    from fpedge_training import cluster, stages
    from fpedge_training.config import load_config

    config = load_config(config_file)
    with cluster.join() as here:
        for name in names:
            stages.TRAINERS[name](config, run, here)
            if here.leads:
                out.result({"result": "trained", "network": name}, f"Trained the {name} network.")
    return here.leads


def _export(out: Output, run: Path, folders: list[Path], config_file: Path | None) -> None:
    _require_extra()
    from fpedge_training import card
    from fpedge_training.config import load_config
    from fpedge_training.export import export_run

    models, manifest = export_run(load_config(config_file), run, folders)
    out.result(
        {"result": "exported", "models": str(models), **manifest},
        *card.parity_table(manifest["parity"]),
        f"Wrote {models}. Set FPEDGE_MODELS to that folder to use it.",
    )


def _require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "onnx", "onnxscript", "sklearn"))):
        raise FpedgeError('training needs the train extra. In a clone, run: pip install ".[train]"')
