"""Pictures that a sensor or a careless user might supply, with no finger in them."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

SHAPE = (360, 320)
Y, X = np.indices(SHAPE)


def noise(rng):
    return rng.uniform(-1, 1, SHAPE)


def dim_noise(rng):
    return 0.7 + rng.normal(0, rng.uniform(0.01, 0.1), SHAPE)


def clouds(rng):
    field = cv2.GaussianBlur(noise(rng), (0, 0), rng.uniform(1, 6))
    return field / field.std() / 2


def noise_at_ridge_frequency(rng):
    field, width = noise(rng), rng.uniform(1.2, 2.2)
    field = cv2.GaussianBlur(field, (0, 0), width) - cv2.GaussianBlur(field, (0, 0), 1.3 * width)
    return field / field.std()


def drops(rng):
    return np.where(clouds(rng) > 0.3, -0.8, 0.9)


def gradient(rng):
    return _across(rng) / 400


def stripes(rng):
    return _ridges(rng, _across(rng))


def waves(rng):
    return _ridges(rng, X + rng.uniform(3, 15) * np.sin(Y / rng.uniform(12, 40)))


def rings(rng):
    return _ridges(rng, np.hypot(X - rng.uniform(100, 220), Y - rng.uniform(100, 260)))


def cloth(rng):
    return (_ridges(rng, X) + _ridges(rng, Y)) / 2


def barcode(rng):
    return rng.choice([-1, 1], SHAPE[1])[X // rng.integers(2, 6)]


def writing(rng):
    page, size = Image.new("L", SHAPE[::-1], 255), int(rng.integers(9, 24))
    lines = ("".join(rng.choice(list("abcdefghiklmnoprstuw   "), 80)) for _ in range(40))
    ImageDraw.Draw(page).text((0, 0), "\n".join(lines), 0, spacing=1, font_size=size)
    return np.asarray(page) / 128 - 1


KINDS = [
    *(noise, dim_noise, clouds, noise_at_ridge_frequency, drops, gradient),
    *(stripes, waves, rings, cloth, barcode, writing),
]


def picture(kind, seed):
    rng = np.random.default_rng(seed)
    return np.clip(128 + 110 * kind(rng) + rng.normal(0, 3, SHAPE), 0, 255).astype(np.uint8)


def _across(rng):
    angle = rng.uniform(0, np.pi)
    return X * np.cos(angle) + Y * np.sin(angle)


def _ridges(rng, distance):
    return np.cos(2 * np.pi * distance / rng.uniform(6, 13))
