"""Which pixels of two input images can be compared, and their difference."""

import numpy as np

from gtlab.arrays import Floats, Mask
from gtlab.errors import ArgumentError
from gtlab.measure.comparison.inputs import InputImage
from gtlab.measure.statistics.block_sums import Pair


def require_same_size(a: InputImage, b: InputImage) -> None:
    """Raise `ArgumentError` unless the two have one size, and may show the same pixels."""
    if a.size != b.size:
        hint = ": size is (width, height)" if a.size == b.size[::-1] else ""
        raise ArgumentError(
            "{} is {}×{}, but {} is {}×{}{}".format(a.name, *a.size, b.name, *b.size, hint)
        )
    ours, theirs = a.recipe, b.recipe
    if not (ours and theirs and ours.is_of(theirs.scene, theirs.sketch)):
        return
    if (ours.size, ours.region, ours.pixels) != (theirs.size, theirs.region, theirs.pixels):
        raise ArgumentError(
            f"{a.name} and {b.name} hold different pixels of the image: give both renders"
            " the same size, and the same crop= or pixels="
        )


def valid(wanted: Mask, *images: InputImage) -> Mask:
    """The pixels of `wanted` at which all `images` are finite, and none is unconverged."""
    for image in images:
        for unusable in (image.invalid, image.unconverged):
            if unusable is not None:
                wanted = wanted & ~unusable
    return wanted


def unconverged(wanted: Mask, *images: InputImage) -> Mask:
    """The pixels of `wanted` at which any of `images` is unconverged."""
    marked = np.zeros_like(wanted)
    for image in images:
        if image.unconverged is not None:
            marked |= wanted & image.unconverged
    return marked


def reaches(values: Floats, bounds: Floats) -> Mask:
    """Where `values` are at least as bright as the lower `bounds`, within 5%."""
    return np.asarray(values >= 0.95 * bounds)


def difference_of(ours: InputImage, theirs: InputImage) -> Floats:
    """(height, width, 3): `ours` minus `theirs`, or 0 where a lower bound agrees with the other."""
    difference = ours.mean - theirs.mean
    for image, agrees in ((ours, np.less), (theirs, np.greater)):
        if image.lower is not None:
            difference[image.lower & agrees(difference, 0)] = 0
    return difference


def paired(ours: InputImage, theirs: InputImage, compared: Mask) -> Pair:
    """The two for the statistics, with what their recipes say about shared samples."""
    shares = [own.shares_samples(other) for own in ours.recipes for other in theirs.recipes]
    return Pair(ours, theirs, compared, any(shares) if shares else None)
