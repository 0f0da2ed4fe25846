"""Names for the array types that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs erase dtypes, so these name the intent and leave the dtype unchecked.
type Grey = NDArray[Any]  # 2-D uint8
type Floats = NDArray[Any]
type Integers = NDArray[Any]
type Flags = NDArray[np.bool_]
