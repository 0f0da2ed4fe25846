"""UC-FLEM's six features of a print (see docs/quality.md for where they leave the paper)."""

import cv2
import numpy as np

from fpedge.arrays import Flags, Floats
from fpedge.recognition.contract import CELL
from fpedge.recognition.maps import Maps

FEATURES = ("mean", "variance", "ssrvr", "bdd", "rvr", "theta")
BLOCK = 16  # pixels a side: nearly two ridge periods
OUTLIERS = 0.02  # of the pixels at either end of the grey scale
CREST = 0.5  # of the ridge field
LOPSIDED = 0.1  # the least share of a block that counts as ridge, or as valley

# Eight slits through the middle of a 9 x 9 window, four pixels each.
_SLITS = np.rint(np.exp(1j * np.pi * np.arange(8) / 8)[:, None] * [-4, -2, 2, 4])
_SLIT_ROWS, _SLIT_COLUMNS = (part.astype(int) + BLOCK // 2 for part in (_SLITS.imag, _SLITS.real))


def skin_features(maps: Maps) -> Floats:
    """Of the blocks that lie wholly on the print."""
    on_print = _on_print(maps.mask)
    blocks = _blocks(maps.image, on_print, BLOCK)
    pixels = blocks.reshape(len(blocks), -1)
    counts = cv2.calcHist([pixels], [0], None, [256], [0, 256]).ravel() / pixels.size
    ink, paper = np.searchsorted(counts.cumsum(), [OUTLIERS, 1 - OUTLIERS])
    span = max(float(paper - ink), 1)
    darkest, lightest = pixels.min(axis=1)[:, None], pixels.max(axis=1)[:, None]

    crests = (_blocks(maps.ridges, on_print, BLOCK // 2) > CREST).reshape(len(blocks), -1)
    halved = cv2.resize(blocks.reshape(-1, BLOCK), None, None, 0.5, 0.5, cv2.INTER_AREA)
    lightness = (halved.reshape(crests.shape) - darkest) / (lightest - darkest + np.float32(1))

    ridge_share = np.count_nonzero(pixels <= darkest // 2 + lightest // 2, axis=1) / BLOCK**2
    ridge_share = ridge_share.clip(LOPSIDED, 1 - LOPSIDED)
    ratios = ridge_share / (1 - ridge_share)

    slits = blocks[:, _SLIT_ROWS, _SLIT_COLUMNS].sum(axis=2)
    bends = cv2.Laplacian(blocks.reshape(-1, BLOCK), cv2.CV_16S).reshape(blocks.shape)
    return np.array(
        [
            np.vdot(lightness, crests) / max(np.count_nonzero(crests), 1),
            cv2.meanStdDev(pixels)[1].item() ** 2,
            np.square(ratios).mean(),
            np.ptp(slits, axis=1).mean() / span,
            ratios.mean(),
            np.arctan(np.abs(bends[:, 1::3, 1::3]) / np.float32(span)).mean(),
        ],
        np.float32,
    )


def _on_print(mask: Flags) -> Flags:
    step = BLOCK // CELL
    rows, columns = (side // step for side in mask.shape)
    cells = mask[: rows * step, : columns * step].astype(np.float32)
    covered = cv2.resize(cells, (columns, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(covered >= covered.max())


def _blocks(picture: Floats, chosen: Flags, side: int) -> Floats:
    rows, columns = chosen.shape
    tiles = picture[: rows * side, : columns * side].reshape(rows, side, columns, side)
    return tiles.swapaxes(1, 2)[chosen]
