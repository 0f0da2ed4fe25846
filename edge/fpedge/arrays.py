"""Names for the array types that pass between stages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs erase dtypes, so these name the intent and leave the dtype unchecked.
Grey: TypeAlias = NDArray[Any]  # 2-D uint8
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[np.bool_]
