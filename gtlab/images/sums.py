"""The exact fixed-point sums behind a rendered estimate. The arithmetic is in csrc/film."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab import _core, threads
from gtlab.errors import ArgumentError

BLOCK = _core.CONSTANTS["BLOCK_SIDE"]  # In pixels.
GROUPS = _core.CONSTANTS["BATCH_GROUPS"]  # Batch b belongs to group b % GROUPS.
_STRIP = 1 << 14  # Pixels in one call of the core.


def block_count(pixels: int) -> int:
    """How many blocks cover a side of `pixels`."""
    return -(-pixels // BLOCK)


@dataclass(frozen=True, eq=False)
class Sums:
    """Whole numbers of `quantum`, each as 64-bit words with the lowest first.

    Those of two words are signed, in two's complement.
    A render with `parts` has three more channels for each of them.

    Attributes
    ----------
    quantum : the radiance of one unit
    samples : (height, width, 3, 2), the sum of all samples
    squares : (height, width, 3, 3), the sum over batches of the square of the batch's sum
    blocks : (rows, columns, GROUPS, 3, 2), the sum over each block for each group of batches
    lower_bound : (height, width), whether light is known to be missing from the pixel
    """

    quantum: float
    samples: NDArray[np.uint64]
    squares: NDArray[np.uint64]
    blocks: NDArray[np.uint64]
    lower_bound: NDArray[np.bool_]

    @classmethod
    def zeros(cls, width: int, height: int, quantum: float, layers: int = 1) -> "Sums":
        """Empty sums for an image or a tile."""
        return cls(
            quantum,
            np.zeros((height, width, 3 * layers, 2), np.uint64),
            np.zeros((height, width, 3 * layers, 3), np.uint64),
            np.zeros((block_count(height), block_count(width), GROUPS, 3 * layers, 2), np.uint64),
            np.zeros((height, width), np.bool_),
        )

    @property
    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
        """As the core takes them."""
        return self.samples, self.squares, self.blocks, self.lower_bound

    def layer(self, index: int) -> "Sums":
        """A view of one image's three channels. The whole is the first."""
        own = (words[..., 3 * index : 3 * index + 3, :] for words in self.arrays[:3])
        return Sums(self.quantum, next(own), next(own), next(own), self.lower_bound)

    def add(self, part: "Sums", x: int = 0, y: int = 0) -> None:
        """Add `part` in place, with its top left pixel at (x, y), the corner of a block."""
        # It follows from the brightest light, whose last digits may vary with the machine.
        if not math.isclose(part.quantum, self.quantum, rel_tol=1e-12):
            raise ArgumentError("the sums were counted in different units, so they cannot be added")
        for target, source, step in (
            (self.samples, part.samples, 1),
            (self.squares, part.squares, 1),
            (self.blocks, part.blocks, BLOCK),
        ):
            _core.add_words(target, np.ascontiguousarray(source), y // step, x // step)
        height, width = part.lower_bound.shape
        self.lower_bound[y : y + height, x : x + width] |= part.lower_bound

    def mean_and_stderr(
        self, batches: int, batch: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each pixel's mean, and its standard error from the scatter of the batch means."""
        mean, stderr = np.empty(self.samples.shape[:3]), np.empty(self.samples.shape[:3])
        step = max(_STRIP // self.samples.shape[1], 1)

        def fill(top: int) -> None:
            rows = slice(top, top + step)
            samples, squares = (np.ascontiguousarray(a[rows]) for a in self.arrays[:2])
            mean[rows], stderr[rows] = _core.moments(
                samples, squares, batches, self.quantum / batch
            )

        threads.each(fill, range(0, len(mean), step))
        return mean, stderr

    def totals(self) -> NDArray[np.float64]:
        """`samples` as radiance, shape (height, width, channels)."""
        return np.asarray((self.samples[..., 1] * 2.0**64 + self.samples[..., 0]) * self.quantum)

    def block_totals(self) -> NDArray[np.float64]:
        """`blocks` as radiance, shape (GROUPS, rows, columns, 3)."""
        totals = (self.blocks[..., 1].view(np.int64) * 2.0**64 + self.blocks[..., 0]) * self.quantum
        return np.moveaxis(totals, 2, 0)
