"""Synthetic fingers with exact minutiae, and randomised impressions of them.

flow -> finger -> touch -> skin -> sensor; `impression` runs the last three.
"""

from fpedge.synthetic.finger import Finger, grow_finger
from fpedge.synthetic.impression import Impression, empty_scene, take_impression

__all__ = ["Finger", "Impression", "empty_scene", "grow_finger", "take_impression"]
