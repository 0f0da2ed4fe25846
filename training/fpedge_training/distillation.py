"""Teach the slim minutiae network, which reads whole prints, to answer as the full one does."""

import numpy as np
import torch
from torch import Tensor, nn

from fpedge.arrays import Floats
from fpedge.recognition.maps import Network, read_maps
from fpedge.recognition.minutiae import find_minutiae
from fpedge.synthetic import Finger
from fpedge.synthetic.samples import sample_images
from fpedge_training.minutiae_lesson import labelled_crop, map_losses, transposed, turned

TAUGHT_SHARE = 0.75  # of each answer is the full network's; the rest is the truth
SAMPLED, ROUNDS = 16, 6  # prints on which the confidences are matched, and corrections


def taught_crops(
    rng: np.random.Generator, finger: Finger, teacher: Network, side: int, count: int
) -> list[tuple[Floats, Floats]]:
    """Crops and their answers, in half precision to fit many in memory."""
    crops = []
    for _ in range(count):
        image, answers = labelled_crop(rng, finger, side, "heat")
        logits, fields = (maps[0] for maps in teacher(image[None, None]))
        for ours, theirs in ((answers[:2], 1 / (1 + np.exp(-logits))), (answers[4:], fields[2:])):
            ours += TAUGHT_SHARE * (theirs - ours)
        crops.append((image[None].astype(np.float16), answers.astype(np.float16)))
    return crops


class SlimMinutiaeLesson:
    """The teacher costs more than the pupil, so each crop is used again, turned or mirrored."""

    def __init__(self, crops: list[tuple[Floats, Floats]], batch: int) -> None:
        self._crops, self._batch = crops, batch

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        examples = []
        for number in rng.integers(len(self._crops), size=self._batch):
            image, answers = (torch.from_numpy(part[None]).float() for part in self._crops[number])
            for change in (turned, transposed):
                if rng.random() < 0.5:
                    image, answers = change(image, answers)
            examples.append((image, answers))
        images, wanted = (torch.cat(parts).numpy() for parts in zip(*examples, strict=True))
        return images, wanted

    def losses(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> dict[str, Tensor]:
        return map_losses(network, inputs, answers, "heat")


def confidence_shortfall(pupil: Network, teacher: Network) -> float:
    """What to add to the pupil's logit of a minutia, to make it as sure as its teacher.

    A smaller network hedges, but the screening's limits are the same for both.
    """
    images = [sample_images(finger, 1)[0] for finger in range(SAMPLED)]

    def sureness(network: Network, raised: float = 0) -> float:
        def shifted(inputs: Floats) -> tuple[Floats, Floats]:
            logits, fields = network(inputs)
            return logits + np.array([raised, 0], np.float32)[:, None, None], fields

        found = np.vstack([find_minutiae(read_maps(image, shifted)) for image in images])
        return float(np.log(np.linalg.norm(found[:, 3]) + 1))

    wanted, shortfall = sureness(teacher), 0.0
    for _ in range(ROUNDS):
        shortfall += wanted - sureness(pupil, shortfall)
    return shortfall
