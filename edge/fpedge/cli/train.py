"""`train`: the desktop side."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fpedge.cli.options import PATH, json_option
from fpedge.cli.output import Output, table
from fpedge.cli.study import (
    config_option,
    enlarge_option,
    folders_argument,
    labelled_argument,
    study,
)
from fpedge.errors import require_extra

run_argument = click.argument("run", type=PATH)

FIGURES = {
    "eer": ("EER", "{:.2%}"),
    "margin": ("Weakest tenth of owners, over best hundredth of strangers", "{:.1f} times"),
    "fnmr": ("Owners' pairs under score 60", "{:.2%}"),
    "best_stranger": ("Best stranger's score", "{:.0f}"),
}


@click.group()
def train() -> None:
    """Train, quantise and export the networks (needs the `train` extra).

    RUN is a folder for checkpoints; the same command resumes from them. Training uses a GPU
    if there is one, and several processes under `torchrun ... -m fpedge train ...`.
    """


train.add_command(study)


@train.command("config")
def show_config() -> None:
    """Print the settings that trained the shipped networks."""
    from fpedge_training.config import default_text

    click.echo(default_text(), nl=False)


def _network_command(name: str, summary: str) -> Callable[..., Any]:
    @train.command(name.replace("_", "-"), help=summary)
    @run_argument
    @config_option
    @json_option
    @click.pass_obj
    def command(out: Output, run: Path, config: Path | None) -> None:
        _train(out, [name], run, config)

    return command


_network_command("minutiae", "Train the minutiae network on synthetic fingers.")
_network_command("descriptor", "Train the descriptor network on what the minutiae network sees.")
_network_command("slim_minutiae", "Train the quicker minutiae network that reads whole prints.")
_network_command("rescorer", "Train the network that judges two aligned prints.")
_network_command("embedding", "Fit the embedding to what the other networks see.")


@train.command()
@run_argument
@json_option
@click.pass_obj
def start(out: Output, run: Path) -> None:
    """Begin RUN with the minutiae and descriptor networks in use, and train only the rest.

    Its templates then stay comparable with theirs, so that no capture is read twice.
    """
    require_extra("train", "training")
    from fpedge.inference.loading import current_manifest
    from fpedge_training import checkpoints

    checkpoints.begin(run, current_manifest(), ["minutiae", "descriptor"])
    out.result({"result": "started"}, f"Started. Next: fpedge train all {run} FOLDER...")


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
    require_extra("train", "training")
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
    if _train(out, None, run, config) and folders:
        _export(out, run, folders, config)


@train.command()
@click.argument("folder", type=PATH)
@click.option(
    "-o",
    "--output",
    "run",
    type=PATH,
    default="adapted",
    show_default=True,
    help="The run's folder.",
)
@config_option
@json_option
@click.pass_obj
def adapt(out: Output, folder: Path, run: Path, config: Path | None) -> None:
    """Tune the networks in use to the sensor that took the prints in FOLDER.

    Name the images as for `fpedge eval`. A third of the fingers is kept apart, to measure the gain.
    """
    require_extra("train", "training")
    from fpedge.evaluation.dataset import read_dataset
    from fpedge_training import adapt as adapting
    from fpedge_training import cluster
    from fpedge_training.config import load_config

    with cluster.join() as here:
        found = adapting.adapt(load_config(config), read_dataset(folder), run, here)
    rows = [[f"On {found['fingers_apart']} fingers that it did not see", "before", "after"]]
    for key, (title, form) in FIGURES.items():
        rows.append([title, form.format(found["before"][key]), form.format(found["after"][key])])
    advice = (
        "It is better. To use it: fpedge model install {models}"
        if found["better"]
        else "It is no better, so keep the networks that you have. It is in {models}"
    )
    out.result({"result": "adapted", **found}, *table(rows), advice.format(**found))


@train.command()
@run_argument
@labelled_argument
@enlarge_option
@config_option
@json_option
@click.pass_obj
def erase(
    out: Output, run: Path, labelled: Path, enlarge: float | None, config: Path | None
) -> None:
    """Take out of RUN's embedding what tells a person's sex. Then export RUN.

    A new RUN starts from the networks in use. See `fpedge train study privacy` for LABELLED.
    """
    require_extra("train", "training")
    from fpedge_training import cluster
    from fpedge_training.config import load_config
    from fpedge_training.erasure import erase_run
    from fpedge_training.labelled import read_labelled

    settings = load_config(config)
    with cluster.join() as here:
        erase_run(settings, run, here, read_labelled(labelled, settings.study.people, enlarge))
    out.result({"result": "erased"}, f"Erased. Next: fpedge train export {run} FOLDER...")


def _train(out: Output, names: list[str] | None, run: Path, config_file: Path | None) -> bool:
    """Without `names`, every network. True in the one process that should report and export."""
    require_extra("train", "training")
    from fpedge_training import cluster, stages
    from fpedge_training.config import load_config

    config = load_config(config_file)
    with cluster.join() as here:
        for name in names or stages.TRAINERS:
            stages.TRAINERS[name](config, run, here)
            if here.leads:
                out.result({"result": "trained", "network": name}, f"Trained the {name} network.")
    return here.leads


def _export(out: Output, run: Path, folders: list[Path], config_file: Path | None) -> None:
    require_extra("train", "training")
    from fpedge.evaluation.dataset import read_dataset
    from fpedge_training import card
    from fpedge_training.config import load_config
    from fpedge_training.export import export_run

    models, manifest = export_run(load_config(config_file), run, list(map(read_dataset, folders)))
    out.result(
        {"result": "exported", "models": str(models), **manifest},
        *card.parity_table(manifest["parity"]),
        f"Wrote {models}. To use it: fpedge model install {models}",
    )
