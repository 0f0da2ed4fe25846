"""Train each network of a run, from its configuration."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from fpedge.arrays import Floats
from fpedge.imaging.files import load_scan
from fpedge.inference.manifest import NETWORKS, SLIM
from fpedge.recognition.extractor import Networks
from fpedge.recognition.maps import Network, busy_region, network_input
from fpedge_training import checkpoints
from fpedge_training.cluster import Cluster
from fpedge_training.config import Config, DescriptorConfig, Schedule
from fpedge_training.descriptor_lesson import DescriptorLesson, SeenFinger, look_at
from fpedge_training.distillation import SlimMinutiaeLesson, confidence_shortfall, taught_crops
from fpedge_training.embedding_fit import fit_embedding, pooled_fingers
from fpedge_training.fingers import from_families, from_fingers
from fpedge_training.loop import Stage, train
from fpedge_training.minutiae_lesson import MinutiaeLesson
from fpedge_training.networks import DescriptorNet, EmbeddingNet, MinutiaeNet, RescorerNet
from fpedge_training.refiner import Refiner, RefinerLesson
from fpedge_training.rescorer_lesson import RescorerLesson, mined_examples, touches_of
from fpedge_training.squares import as_heat

ARCHITECTURES: dict[str, Callable[[dict[str, Any]], nn.Module]] = {
    "minutiae": lambda own: MinutiaeNet(own["widths"], own["depths"], own["block"], own["target"]),
    "descriptor": lambda own: DescriptorNet(own["widths"]),
    "slim_minutiae": lambda own: MinutiaeNet(own["widths"], own["depths"], "residual", "heat"),
    "rescorer": lambda own: RescorerNet(own["widths"]),
    "embedding": lambda _: EmbeddingNet(),
}


def train_minutiae(config: Config, run: Path, cluster: Cluster, real: Sequence[Path] = ()) -> None:
    """With `real` images, half of the crops go through a refiner that learns their look."""
    own, batch = config.minutiae, cluster.share(config.minutiae.batch)

    def lesson() -> MinutiaeLesson:
        fingers = from_fingers(lambda _, finger: finger, config.seed, own.fingers, cluster)
        plain = MinutiaeLesson(fingers, batch, own)
        if not real:
            return plain
        schedule = Schedule(-(-own.steps // 3), own.batch, own.rate / 5)
        refining = Stage("refiner", schedule, Refiner, lambda: RefinerLesson(plain, _prints(real)))
        refiner = train(refining, config.seed, run, cluster)
        return MinutiaeLesson(fingers, batch, own, refiner.to(cluster.device))

    build = partial(ARCHITECTURES["minutiae"], asdict(own))
    origin = f"a refiner saw {len(real)} images" * bool(real)
    train(Stage("minutiae", own, build, lesson, origin), config.seed, run, cluster)


def _prints(files: Sequence[Path]) -> list[Floats]:
    images = (load_scan(path).pixels for path in files)
    return [network_input(image[part])[0, 0] for image in images if (part := busy_region(image))]


def train_descriptor(config: Config, run: Path, cluster: Cluster) -> None:
    own = config.descriptor

    lesson = partial(_descriptor_lesson, own, config.seed, run, cluster)
    train(
        Stage("descriptor", own, lambda: DescriptorNet(own.widths), lesson),
        config.seed,
        run,
        cluster,
    )


def tune_descriptor(
    config: Config,
    run: Path,
    cluster: Cluster,
    start: checkpoints.Checkpoint,
    real: list[SeenFinger],
) -> None:
    """Go on from `start`, with `real` fingers in each batch."""
    own = replace(config.descriptor, **asdict(config.adapt), widths=start["settings"]["widths"])
    lesson = partial(_descriptor_lesson, own, config.seed, run, cluster, real)
    stage = Stage(
        "descriptor",
        own,
        partial(_built, "descriptor", start),
        lesson,
        f"tuned on {len(real)} fingers",
    )
    train(stage, config.seed, run, cluster)


def _descriptor_lesson(
    own: DescriptorConfig, seed: int, run: Path, cluster: Cluster, real: Sequence[SeenFinger] = ()
) -> DescriptorLesson:
    look = partial(look_at, network=trained(run, "minutiae", cluster), times=own.impressions)
    seen = from_fingers(look, seed, own.fingers, cluster, own.twins)
    return DescriptorLesson(seen, cluster.share(own.batch), own.twins, real)


def train_slim_minutiae(config: Config, run: Path, cluster: Cluster) -> None:
    own = config.slim_minutiae

    def lesson() -> SlimMinutiaeLesson:
        teacher = trained(run, "minutiae", cluster)
        teach = partial(taught_crops, teacher=teacher, side=config.minutiae.crop, count=own.crops)
        crops = from_fingers(teach, config.seed, own.fingers, cluster)
        return SlimMinutiaeLesson([one for some in crops for one in some], cluster.share(own.batch))

    build = partial(ARCHITECTURES["slim_minutiae"], asdict(own))
    pupil = train(Stage(SLIM, own, build, lesson), config.seed, run, cluster)
    if cluster.leads and not (checkpoint := checkpoints.require(run, SLIM)).get("matched"):
        shortfall = confidence_shortfall(as_callable(pupil), as_callable(restore(run, "minutiae")))
        checkpoint["network"]["logits.bias"][0] += shortfall
        checkpoint["matched"] = True
        checkpoints.save(run, SLIM, checkpoint)


def train_rescorer(config: Config, run: Path, cluster: Cluster) -> None:
    own = config.rescorer

    def lesson() -> RescorerLesson:
        touch = partial(touches_of, networks=run_networks(run, cluster), count=own.impressions)
        # Fingers that the other networks have not seen, as users' will be.
        families = from_families(touch, config.seed + 1, own.fingers, cluster, own.twins)
        fingers = [finger for family in families for finger in family]
        examples = mined_examples(fingers, own.twins, config.seed)
        return RescorerLesson(examples, cluster.share(own.batch))

    build = partial(RescorerNet, own.widths)
    train(Stage("rescorer", own, build, lesson), config.seed, run, cluster)


def train_embedding(config: Config, run: Path, cluster: Cluster) -> None:
    own, began = config.embedding, time.monotonic()
    settings = {"seed": config.seed, **asdict(own)}
    if checkpoints.resume(run, "embedding", settings, cluster):
        return
    network = fit_embedding(pooled_fingers(config, run_networks(run, cluster), cluster))
    if cluster.leads:
        checkpoint = checkpoints.Checkpoint(
            settings=settings,
            step=0,
            seconds=time.monotonic() - began,
            hardware=cluster.describe(),
            network=network.state_dict(),
            optimiser={},
        )
        checkpoints.save(run, "embedding", checkpoint)


TRAINERS: dict[str, Callable[[Config, Path, Cluster], None]] = {
    "minutiae": train_minutiae,
    "descriptor": train_descriptor,
    "slim_minutiae": train_slim_minutiae,
    "rescorer": train_rescorer,
    "embedding": train_embedding,
}


def networks_in(run: Path) -> list[str]:
    """The names of those that extract: the three that every run needs, and any slim one."""
    return [*NETWORKS, SLIM] if checkpoints.find(run, SLIM) else [*NETWORKS]


def run_networks(run: Path, cluster: Cluster) -> Networks:
    """With an untrained embedding."""
    names = cluster.from_leader(networks_in(run) if cluster.leads else [])
    ready = {name: trained(run, name, cluster) for name in names if name != "embedding"}
    return Networks("", embedding=as_callable(EmbeddingNet()), **ready)


def trained(run: Path, name: str, cluster: Cluster) -> Network:
    """On the CPU, so that each core can run it beside the generator."""
    network = cluster.from_leader(restore(run, name) if cluster.leads else None)
    assert network is not None
    squares = isinstance(network, MinutiaeNet) and network.logits.out_channels > 2
    return as_heat(as_callable(network)) if squares else as_callable(network)


def parameter_count(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def restore(run: Path, name: str) -> nn.Module:
    """A run's network as last saved, ready for inference."""
    return _built(name, checkpoints.require(run, name)).eval()


def _built(name: str, checkpoint: checkpoints.Checkpoint) -> nn.Module:
    network = ARCHITECTURES[name](checkpoint["settings"])
    network.load_state_dict(checkpoint["network"])
    return network


def as_callable(network: nn.Module) -> Network:
    """A torch network in the form that the runtime's stages take."""

    def run(inputs: Floats) -> list[Floats]:
        with torch.inference_mode():
            outputs = network(torch.from_numpy(inputs))
        several = (outputs,) if isinstance(outputs, Tensor) else outputs
        return [output.numpy() for output in several]

    return run
