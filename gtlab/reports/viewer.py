"""The images of the report's flip viewer, packed for viewer.js."""

import base64
import hashlib
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab import threads

MAX_PIXELS = 4096 * 2160


@dataclass(frozen=True)
class Layer:
    """One image that the viewer can show, and its standard error if that is known."""

    name: str
    mean: NDArray[Any]
    stderr: NDArray[Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Viewer:
    """Images of one size.

    Attributes
    ----------
    layers : a click flips between the first two
    stops : the exposure at the start
    limit : if given, the first layer minus the second is a layer too, in full colour at this value
    """

    layers: tuple[Layer, ...]
    stops: int
    limit: float | None = None

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        return self.layers[0].mean.shape[1], self.layers[0].mean.shape[0]


class Store:
    """Packed images by key, so that a truth that many sections share is in the file once."""

    def __init__(self) -> None:
        self._images: dict[str, tuple[NDArray[Any], int]] = {}

    def add(self, image: NDArray[Any] | None, kept: int) -> str:
        """The key of `image` as floats rounded to their `kept` highest bytes, or "" for None.

        Three bytes hold nearly five digits, and two bytes two. Channels rise and fall together, so
        the bits of each are stored less those of the one before, and each byte is a plane.
        """
        if image is None:
            return ""
        hasher = hashlib.sha256(f"{image.dtype}{image.shape}".encode())
        hasher.update(np.ascontiguousarray(image).data)
        key = f"image-{hasher.hexdigest()[:16]}-{kept}"
        self._images.setdefault(key, (image, kept))
        return key

    @property
    def packed(self) -> dict[str, str]:
        """Each image's text, by key."""
        texts = threads.each(lambda entry: _pack(*entry), list(self._images.values()))
        return dict(zip(self._images, texts, strict=True))


def _pack(image: NDArray[Any], kept: int) -> str:
    with np.errstate(over="ignore"):
        floats = np.ascontiguousarray(image.transpose(2, 0, 1), "<f4")
    bits = floats.view("<u4") + np.uint32(1 << (31 - 8 * kept))
    bits &= ~np.uint32((1 << (32 - 8 * kept)) - 1)
    bits[1:] -= bits[:-1].copy()
    planes = bits.view(np.uint8).reshape(-1, 4)[:, ::-1][:, :kept].T
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(packer.compress(planes.tobytes()) + packer.flush()).decode()
