"""`train study`: repeat a paper."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from fpedge.cli.options import PATH, json_option
from fpedge.cli.output import Output
from fpedge.errors import require_extra

folders_argument = click.argument("folders", nargs=-1, required=True, type=PATH)
config_option = click.option(
    "--config", type=PATH, help="A TOML file of settings that differ from `fpedge train config`."
)


@click.group()
def study() -> None:
    """Repeat a paper's experiments, and write their tables and plots.

    FOLDERS hold real prints, named as for `fpedge eval`. The same command resumes its training.
    """


def _study(command: Callable[..., Any]) -> click.Command:
    """`command` only names the study and documents it."""

    @click.option("-o", "--output", type=PATH, help="The folder to write.  [default: study-NAME]")
    @click.option("--quick", is_flag=True, help="A budget of seconds, whose figures mean nothing.")
    @config_option
    @json_option
    @click.pass_obj
    def run(
        out: Output,
        /,
        output: Path | None,
        quick: bool,
        config: Path | None,
        folders: list[Path],
        **own: Any,
    ) -> None:
        require_extra("train", "a study")
        from fpedge.evaluation.dataset import read_dataset
        from fpedge_training import cluster, studies
        from fpedge_training.config import load_config
        from fpedge_training.studies.findings import Findings

        budgets = [Path(studies.__file__).with_name(name) for name in ("full.toml", "quick.toml")]
        settings = load_config(*budgets[: 1 + quick], config)
        findings = Findings(output or Path(f"study-{name}"))
        sets = list(map(read_dataset, folders))
        with cluster.join() as here:
            import_module(f"{studies.__name__}.{name}").study(settings, findings, here, sets, **own)
        plots = list(map(str, findings.plots))
        fields = {"study": name, "tables": findings.tables, "plots": plots}
        out.result(fields, *findings.lines(), f"Wrote the tables and plots to {findings.folder}")

    name = command.__name__
    made = study.command(name, help=command.__doc__)(run)
    made.params[:0] = click.command()(command).params
    return made


@_study
@folders_argument
def minutiae() -> None:
    """Blocks, targets and refined images for the minutiae network, at an equal budget."""


@_study
@folders_argument
@click.option(
    "--capacitive", multiple=True, metavar="NAME", help="One of FOLDERS that is not optical."
)
def embeddings() -> None:
    """The embedding's size, branches, sensors, tolerance of pose, and Gabor enhancement."""


@_study
@folders_argument
@click.option("--labels", type=PATH, help="A CSV file: image (FOLDER/FILE) and condition.")
def skin() -> None:
    """Classifiers and oversamplers for skin condition, and what an HFOM keeps of a print."""


labelled_argument = click.argument("labelled", type=PATH)
enlarge_option = click.option(
    "--enlarge",
    type=click.FloatRange(0.25, 8),
    help="The factor that brings LABELLED to 500 dpi.  [default: from its ridges' spacing]",
)


@_study
@labelled_argument
@folders_argument
@enlarge_option
def privacy() -> None:
    """What prints, templates and proxies tell of a person's sex, and what erasure costs.

    LABELLED is an .npz file with the arrays image, person, sex and finger, or a folder of images
    named PERSON_SEX_FINGER, such as 12_F_left-index.png.
    """
