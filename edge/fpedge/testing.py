"""Generated fingers and a simulated reader, for the tests of programs that use fpedge.

Anyone can generate these fingers, so keep them out of a real store.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from fpedge.api.store import Store, open_store
from fpedge.arrays import Grey
from fpedge.errors import InputError
from fpedge.imaging.files import ImageSource, load_scan
from fpedge.synthetic.samples import sample_images
from fpedge_sensors import Reader, open_reader
from fpedge_sensors.simulators import Faults, simulate

__all__ = ["Faults", "finger", "simulated_reader", "temporary_store", "touches"]

IMPRESSIONS = 8  # that are made of each finger; later images are these, moved
STEP = 18  # pixels; an image that lay nearer to where it did before would pass for its residue


def finger(number: int, count: int = 4) -> list[Grey]:
    """So many images of the generated finger with that number, the same on every call."""
    return list(islice(touches(number), count))


def touches(number: int) -> Iterator[Grey]:
    """Images of that finger without end, no two alike. `finger` gives the first of them."""
    if not isinstance(number, int) or number < 0:
        raise InputError(f"{number!r} is not a finger's number. Give a whole number from 0 up.")
    images = _impressions(number)
    return (_placed(image, turn) for turn in count() for image in images)


@contextmanager
def simulated_reader(
    images: Iterable[ImageSource | None] = (), model: str = "r307", **settings: Any
) -> Iterator[Reader]:
    """The real driver, on a simulated module that is touched with each of `images` in turn.

    `settings` are those of `fpedge_sensors.simulators.simulate`.
    """
    prints: Iterable[Grey | None] = map(_print_of, images)
    if not isinstance(images, Iterator):
        prints = list(prints)  # so that a bad image is reported here, not in the module's thread
    with simulate(model, prints, **settings) as module, open_reader(module.port) as reader:
        reader.is_simulated = True
        yield reader


@contextmanager
def temporary_store() -> Iterator[Store]:
    """An empty store, deleted when the block ends. It has its own key, and leaves nothing."""
    with TemporaryDirectory(prefix="fpedge-") as name:
        folder, keys = Path(name, "store"), Path(name, "keys")
        with open_store(folder, create=True, key_file=keys) as store:
            yield store


def _print_of(image: ImageSource | None) -> Grey | None:
    return None if image is None else load_scan(image).pixels


def _placed(image: Grey, turn: int) -> Grey:
    """At each of nine places in turn, and then at each again, turned a little more."""
    lap, place = divmod(turn, 9)
    rows, columns = image.shape
    move = np.array(cv2.getRotationMatrix2D((columns / 2, rows / 2), 10 * np.sin(lap), 1))
    move[:, 2] += STEP * (np.array(divmod((place + 4) % 9, 3)) - 1)
    return cv2.warpAffine(image, move, (columns, rows), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


@lru_cache(maxsize=32)
def _impressions(number: int) -> list[Grey]:
    return sample_images(number, IMPRESSIONS)
