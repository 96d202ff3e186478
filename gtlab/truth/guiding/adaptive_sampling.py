"""Each pixel's samples: more where they lower the relative error most for their cost."""

import numpy as np
from numpy.typing import NDArray

from gtlab.arrays import Floats
from gtlab.truth.guiding.training_round import GROUP, ROUNDS

# A pixel keeps at least half its samples, since training may have missed what makes it noisy.
_FEWEST_DOUBLINGS, _MOST_DOUBLINGS = -1, 4
_ANYWHERE = 0.05  # The share of the mean variance that any cell is taken to have.
_FOR_GLARE = 0.3  # The most samples that glare claims, as a share of those for noise that was seen.
_DARK = 0.1  # The share of the image's mean below which a pixel's error counts as absolute.


def blurred(image: Floats, radius: int) -> Floats:
    """The mean over a square around each cell."""
    for _ in range(2):
        rows = np.pad(image, ((radius, radius), (0, 0)), "edge")
        image = np.mean([rows[i : i + len(image)] for i in range(2 * radius + 1)], axis=0).T
    return image


def relative_scale(image: Floats) -> Floats:
    """What turns light into a share of its cell's."""
    return np.asarray(1 / np.hypot(image, _DARK * image.mean()))


def doublings(light: Floats, glare: Floats, rays: Floats) -> NDArray[np.int8]:
    """For each cell, how often its samples are doubled. The mean factor is about 1.

    Parameters
    ----------
    light : (rows, columns, paths)
    glare, rays : (rows, columns), a path's mean
    """
    image = light.mean(axis=2)
    # By the median, a firefly cannot hide itself, nor a lamp the noise at its edge.
    weight = relative_scale((image + _median(image)) / 2) ** 2
    # Larger groups are stratified more like a batch, and smaller ones are more in number.
    variance = (_variance(light, GROUP) + _variance(light, light.shape[2] // ROUNDS)) / 2
    variance *= weight
    # Noise is most likely missed next to where it was seen, so peaks count for more than in a mean.
    seen = np.sqrt(_pooled(variance**2, own=0.16, near=0.54, far=0.3)) + _ANYWHERE * variance.mean()
    feared = _pooled(glare * weight, own=0, near=0.4, far=0.55)
    feared *= min(_FOR_GLARE * np.sqrt(seen).sum() / max(np.sqrt(feared).sum(), 1e-30), 1) ** 2
    # The best count goes with the root of variance over cost. Half a ray stands for the camera's.
    wanted = np.log2(np.maximum(seen + feared, 1e-12) / (0.5 + blurred(rays, 1))) / 2
    # Without a dither, all the cells of an empty background would round the same way at once.
    wanted += 0.1 * np.random.default_rng(0).random(wanted.shape)
    low, high = -wanted.max(), -wanted.min()
    for _ in range(16):
        middle = (low + high) / 2
        powers = np.clip(np.rint(wanted + middle), _FEWEST_DOUBLINGS, _MOST_DOUBLINGS)
        low, high = (middle, high) if np.exp2(powers).mean() < 1 else (low, middle)
    return np.asarray(powers, np.int8)


def _median(image: Floats) -> Floats:
    around = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    return np.sort(around.reshape(*image.shape, 9))[..., 4]


def _variance(light: Floats, group: int) -> Floats:
    """Of one path, from the means of `group` in a row."""
    means = light.reshape(*light.shape[:2], -1, group).mean(axis=3)
    return np.asarray(group * means.var(axis=2, ddof=1))


def _pooled(variance: Floats, *, own: float, near: float, far: float) -> Floats:
    """A cell's few paths say little, so it leans on its neighbours, and on the whole image."""
    around = near * blurred(variance, 1) + far * blurred(variance, 4)
    return np.asarray(own * variance + around + max(1 - own - near - far, 0) * variance.mean())
