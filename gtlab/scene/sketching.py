"""Making a scene's `Sketch`.

Its positions and directions are derived with sines and matrix products, whose last digits vary
with the system and the processor. They are summed with random weights, so that rounding moves the
sum a little and any edit moves it far more. All else, materials and images too, must be equal.
"""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

from gtlab.images.recipe import Sketch
from gtlab.scene.materials import Material
from gtlab.scene.texture import Texture
from gtlab.scene.value import Value, canonical

# The rounding that one number may have, as a share of the largest in its vector or array.
_DOUBLE_ROUNDING, _SINGLE_ROUNDING = 1e-13, 2e-7
_DERIVED_SINGLES = ("normals", "tangents", "colors")


def sketch(scene: Value) -> Sketch:
    """The sketch of a scene."""
    parts = _Parts()
    parts.add(scene)
    doubles = _weighted_sum([np.array(parts.numbers), *parts.doubles], _DOUBLE_ROUNDING)
    singles = _weighted_sum(parts.singles, _SINGLE_ROUNDING)
    return Sketch(hashlib.sha256(repr(parts.exact).encode()).hexdigest(), *doubles, *singles)


class _Parts:
    """A scene's content, sorted by how closely it must agree."""

    def __init__(self) -> None:
        self.exact: list[object] = []
        self.numbers: list[float] = []
        self.doubles: list[NDArray[np.floating]] = []
        self.singles: list[NDArray[np.floating]] = []
        self._seen: dict[int, int] = {}

    def add(self, item: object, field: str = "") -> None:
        if isinstance(item, float):
            item = (item,)
        if isinstance(item, Value) and not isinstance(item, Material | Texture):
            self.exact.append(type(item).__name__)
            for name, value in item.__getstate__().items():
                self.add(value, name)
        elif isinstance(item, tuple):
            self._add_tuple(item)
        elif isinstance(item, np.ndarray) and (item.dtype == float or field in _DERIVED_SINGLES):
            self._add_array(item)
        else:
            self.exact.append(canonical(item))

    def _add_tuple(self, items: tuple[object, ...]) -> None:
        numbers = [item for item in items if isinstance(item, float) and math.isfinite(item)]
        largest = max(map(abs, numbers), default=0.0)
        self.exact.append((len(items), largest > 0))
        if largest > 0:
            self.numbers += [math.log(largest), *(number / largest for number in numbers)]
        for place, item in enumerate(items):
            if not isinstance(item, float):
                self.exact.append(place)
                self.add(item)
            elif not math.isfinite(item):
                self.exact.append((place, item))

    def _add_array(self, array: NDArray[np.floating]) -> None:
        is_new = id(array) not in self._seen  # Instances share their arrays.
        self.exact.append((array.shape, self._seen.setdefault(id(array), len(self._seen))))
        if is_new:
            largest = float(np.abs(array).max(initial=0)) or 1.0
            kind = self.doubles if array.dtype == float else self.singles
            kind += [np.array([math.log(largest)]), array.ravel() / np.float64(largest)]


def _weighted_sum(arrays: list[NDArray[np.floating]], rounding: float) -> tuple[float, float]:
    """The sum, and how far rounding may move it. The weights are ±1 to ±2."""
    # NumPy keeps a bit generator's raw stream the same in every release.
    stream, total = np.random.PCG64(0), 0.0
    for array in arrays:
        bits = stream.random_raw(len(array))
        weights = ((bits >> 12) | (bits << 63) | np.uint64(0x3FF << 52)).view(float)
        total += float((weights * array).sum())
    return total, rounding * math.sqrt(sum(map(len, arrays)))
