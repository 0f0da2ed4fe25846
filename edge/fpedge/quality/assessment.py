"""One score and one hint for a capture."""

from dataclasses import dataclass

import cv2
import numpy as np

from fpedge.imaging.resolution import WORKING_DPI
from fpedge.quality.features import skin_features
from fpedge.quality.skin import Condition, SkinModel
from fpedge.recognition.extractor import Extraction
from fpedge.recognition.template import Template

NO_FINGER = "No fingerprint was found. Press the finger flat, or check the image's resolution."
TWO_FINGERS = "The image shows more than one finger. Clean the sensor, and show one finger alone."
ONLY_RESIDUE = "An earlier touch lay exactly there. Clean the sensor, and touch it again."
REPEATED = "The reader sent the same image twice. Lift the finger, and touch it again."
CLEAN = "Clean the sensor."
WIPE = "The finger is wet. Wipe it, and press more lightly."
PRESS = "The finger is dry. Press harder, or breathe on it."
FLAT = "Lay more of the finger flat on the sensor."
MOVE = {"up": "Move the finger up.", "down": "Move the finger down."}
CENTRE = "Move the finger sideways, to the middle of the sensor."

FULL_MINUTIAE, FULL_ENERGY = 44, 0.45  # of a print that scores 100
SLIM_ALLOWANCE = 11  # points by which the slim network scores real prints lower, good and poor
POOR, GOOD = 42, 80  # scores
LEAST_NEW = 3.0  # sure minutiae that must be left, once those of earlier touches are gone
OFF_CENTRE = 0.17  # of the frame
SOILED = 0.2  # share of the ridges that are too faint to be this finger's


@dataclass(frozen=True)
class Quality:
    score: int = 0  # 0 to 100
    condition: Condition | None = None
    hint: str | None = None
    fault: bool = False  # it is not one new finger, and must not be matched at all

    @property
    def usable(self) -> bool:
        """A poor capture may still match; if it does not, that says nothing against the person."""
        return not self.fault and self.score >= POOR


@dataclass(frozen=True)
class Look:
    """All that the screening needs of the maps, which can then be let go."""

    condition: Condition | None = None
    clarity: float = 0.0
    bold_share: float = 0.0
    allowance: int = 0

    @classmethod
    def of(cls, seen: Extraction, skin: SkinModel) -> Look:
        if seen.maps is None or not len(seen.template.rows):
            return cls()
        finger = (seen.maps.mask & seen.maps.bold).view(np.uint8)
        return cls(
            condition=skin.classify(skin_features(seen.maps)),
            clarity=cv2.mean(seen.maps.energy, finger)[0] / FULL_ENERGY,
            bold_share=float(np.count_nonzero(finger) / np.count_nonzero(seen.maps.mask)),
            allowance=SLIM_ALLOWANCE if seen.slim else 0,
        )


def assess(whole: Template, fresh: Template, look: Look) -> Quality:
    """`fresh` has those of the capture's minutiae that are new to this touch."""
    if not look.condition:
        return Quality(hint=NO_FINGER, fault=True)
    sure = float(np.square(fresh.working_minutiae[:, 3]).sum())
    new_share = len(fresh.rows) / len(whole.rows)
    if sure < LEAST_NEW and new_share < 1:
        return Quality(0, look.condition, ONLY_RESIDUE, fault=True)
    if whole.crowded:
        return Quality(0, look.condition, TWO_FINGERS, fault=True)
    score = min(round(100 * look.clarity * (sure / FULL_MINUTIAE) ** 0.5) + look.allowance, 100)
    hints = [
        CLEAN if min(new_share, look.bold_share) < 1 - SOILED else None,
        _misplacement(fresh) if score < GOOD else None,
        {"wet": WIPE, "dry": PRESS}.get(look.condition),
        FLAT if score < POOR else None,
    ]
    return Quality(score, look.condition, next(filter(None, hints), None))


def _misplacement(template: Template) -> str | None:
    """Up is towards the top of the image. Some sensors mirror left and right."""
    frame = np.divide(template.size, template.resolution) * WORKING_DPI
    across, down = template.middle / frame - 0.5
    if max(abs(across), abs(down)) < OFF_CENTRE:
        return None
    return CENTRE if abs(across) > abs(down) else MOVE["up" if down > 0 else "down"]
