"""One picture of a finger, with the exact answers that a network should find in it."""

from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Flags, Floats, Grey
from fpedge.synthetic.clutter import clutter
from fpedge.synthetic.finger import Finger
from fpedge.synthetic.sampler import Sampler
from fpedge.synthetic.sensor import Sensor, bezel, sense, soil, through_coating
from fpedge.synthetic.skin import joint_creases, skin_print, steady_print
from fpedge.synthetic.touch import press, with_tip_only

OPTICAL_SHARE = 0.65
TIP_SHARE, JOINT_SHARE = 0.3, 0.1  # of the touches on a coated sensor
RIM = 4  # pixels inside the contact's edge at which ridges start to count


@dataclass(frozen=True)
class Impression:
    image: Grey  # 500 dpi, dark ridges
    mask: Flags
    ridges: Floats  # -1..1, and 0 outside the mask
    minutiae: Floats  # N x 3: every minutia of the finger, in one order for all its impressions
    visible: Flags  # which of them lie in the mask


def take_impression(
    rng: np.random.Generator,
    finger: Finger,
    shape: tuple[int, int] = (360, 320),
    *,
    scale: float = 1.0,
    wander: float = 30.0,
    turn: float = np.pi,
    moisture: float | None = None,
    sensor: Sensor | None = None,
    steady: bool = False,
) -> Impression:
    """Press `finger`, `scale` times its size, up to `wander` pixels and `turn` radians askew.

    Moisture (-1 dry to 1 wet) is random unless given, and the sensor optical or capacitive.
    With `steady`, the skin is sound and evenly pressed.
    """
    sampler = Sampler(rng, shape)
    touch = press(sampler, finger, scale, wander, turn)
    if sensor == "coated" and sampler.chance(TIP_SHARE):
        touch = with_tip_only(sampler, touch)
    if moisture is None:
        moisture = rng.triangular(-1.25, 0, 1.25)
    # A coating hides the fine grain of the skin.
    sound = steady or (sensor == "coated" and sampler.chance(0.5))
    mark = (steady_print if sound else skin_print)(sampler, touch, moisture)
    if sensor == "coated":
        if sampler.chance(JOINT_SHARE):
            mark *= 1 - joint_creases(sampler)
        mark = through_coating(sampler, mark, touch.ridges, touch.depth)
    bare = np.clip(1 - touch.depth / 8, 0, 1)
    mark = soil(sampler, mark, touch.ridges[::-1], bare)
    if sampler.chance(0.12):
        mark += sampler.log_between(0.05, 0.6) * clutter(sampler) * (0.15 + 0.85 * bare)
    image = sense(sampler, mark, sensor or _any_sensor(sampler))
    mask = touch.depth > RIM
    if sampler.chance(0.12):
        hidden = bezel(sampler)
        image[hidden] = rng.choice([0, 255, int(rng.integers(256))])
        mask &= ~hidden
    return Impression(image, mask, touch.ridges * mask, touch.minutiae, _on(mask, touch.minutiae))


def empty_scene(rng: np.random.Generator, shape: tuple[int, int] = (360, 320)) -> Impression:
    """A picture with no finger in it: noise, drops, cloth, writing or shapes."""
    sampler = Sampler(rng, shape)
    return Impression(
        image=sense(sampler, clutter(sampler), _any_sensor(sampler)),
        mask=np.zeros(shape, bool),
        ridges=np.zeros(shape, np.float32),
        minutiae=np.zeros((0, 3), np.float32),
        visible=np.zeros(0, bool),
    )


def _any_sensor(sampler: Sampler) -> Sensor:
    return "optical" if sampler.chance(OPTICAL_SHARE) else "capacitive"


def _on(mask: Flags, minutiae: Floats) -> Flags:
    rows, columns = mask.shape
    x, y = np.rint(minutiae[:, :2]).astype(int).T
    inside = (x >= 2) & (x < columns - 2) & (y >= 2) & (y < rows - 2)
    return np.asarray(inside & mask[y.clip(0, rows - 1), x.clip(0, columns - 1)])
