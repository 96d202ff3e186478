"""Names for the types of arrays, whose shapes each function's docstring gives; and joining them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
AnyFloats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def end_to_end(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """One array, in which the core's records keep their layout."""
    joined = np.empty((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    whole = f"V{joined.itemsize}"  # Or NumPy would copy field by field.
    np.concatenate([part.view(whole) for part in arrays], out=joined.view(whole))
    return joined
