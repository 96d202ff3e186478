"""Khronos' KTX 2 textures.

Binomial's transcoder decodes Basis Universal (ETC1S and UASTC), which glTF uses. Plain arrays are
unpacked here.
"""

import re
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab.errors import FileError
from gtlab.images.encodings import SRGB, Linear
from gtlab.images.stored import Label, Stored, require_size

# The VkFormat; width, height, depth, layers, faces; the supercompression; where the data format
# descriptor is; where the keys and values are, and their length; and those of the largest level.
_HEADER = struct.Struct("<12xI4x5I4xII4x2I16x2Q8x")
_COLORS = struct.Struct("<13x3B")  # In that descriptor: primaries, transfer function and flags.
_BASIS, _PLAIN, _ZLIB = 0, 0, 3
_UNSPECIFIED, _REC709, _PREMULTIPLIED = 0, 1, 1
_TRANSFERS = {1: Label("its header says linear", Linear()), 2: Label("sRGB", SRGB())}
_ORIENTATIONS = {b"rd": 1, b"ld": 2, b"lu": 3, b"ru": 4}

# By VkFormat: R, RGB and RGBA of each type. The 8-bit ones come as UNORM and as SRGB.
_ARRAYS = {
    number: (kind, channels)
    for kind, numbers in [
        ("u1", (9, 23, 37)),
        ("u1", (15, 29, 43)),
        ("<u2", (70, 84, 91)),
        ("<f2", (76, 90, 97)),
        ("<f4", (100, 106, 109)),
    ]
    for number, channels in zip(numbers, (1, 3, 4), strict=True)
}


def decode(path: Path) -> Stored:
    """The largest mip level of a file that holds one 2D image."""
    content = path.read_bytes()
    try:
        number, width, height, *counts, scheme, colors, keys, keys_size, start, size = (
            _HEADER.unpack_from(content)
        )
        primaries, transfer, flags = _COLORS.unpack_from(content, colors)
    except struct.error:
        raise FileError("its header is truncated or damaged") from None
    require_size(width, height)
    if max(counts) > 1:
        raise FileError("it holds a cube map, an array or a volume: save one face or slice")
    metadata = _metadata(content[keys : keys + keys_size])
    if flags & _PREMULTIPLIED:
        raise FileError("its colours are multiplied by alpha: save them as they are")
    if number == _BASIS:
        pixels = _transcoded(content)
    elif number in _ARRAYS and scheme in (_PLAIN, _ZLIB):
        pixels = _unpacked(content[start : start + size], number, scheme, width, height)
    else:
        raise FileError(
            f"gtlab does not read VkFormat {number} with supercompression scheme {scheme}: save it"
            " as UASTC, ETC1S or plain RGBA"
        )
    if (swizzle := metadata.get(b"KTXswizzle", b"rgba")) != b"rgba":
        pixels = _swizzled(pixels, swizzle)
    label = _TRANSFERS.get(transfer, Label(f"its transfer function is number {transfer}", None))
    if primaries not in (_UNSPECIFIED, _REC709):
        label = Label(f"its primaries are number {primaries}, not Rec.709", None)
    orientation = _ORIENTATIONS.get(metadata.get(b"KTXorientation", b"rd"), 1)
    return Stored.of(pixels, label=label, orientation=orientation, is_lossy=number == _BASIS)


def _metadata(data: bytes) -> dict[bytes, bytes]:
    """Each entry is its length, a key that ends in 0, a value, and padding to four bytes."""
    found, at = {}, 0
    while length := int.from_bytes(data[at : at + 4], "little"):
        key, _, value = data[at + 4 : at + 4 + length].partition(b"\0")
        found[key], at = value.rstrip(b"\0"), at + 4 + length + -length % 4
    return found


def _swizzled(pixels: NDArray[Any], swizzle: bytes) -> NDArray[Any]:
    """Each of four letters names the channel, or the 0 or 1, that goes in its place."""
    if not re.fullmatch(b"[rgba01]{4}", swizzle):
        raise FileError("its KTXswizzle is damaged")
    zero = np.zeros_like(pixels[..., 0])
    one = np.full_like(zero, 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)
    planes = dict(zip(b"gba01", (zero, zero, one, zero, one), strict=True))
    planes.update(zip(b"rgba", np.moveaxis(pixels, 2, 0), strict=False))
    return np.dstack([planes[letter] for letter in swizzle])


def _transcoded(content: bytes) -> NDArray[Any]:
    try:
        import opengl_basisu
    except ModuleNotFoundError:
        raise FileError(
            "Basis Universal needs a package that has no wheel for this platform. With a C++"
            " compiler: pip install --pre opengl-basisu"
        ) from None

    texture = opengl_basisu.open(content)
    pixels = texture.transcode(opengl_basisu.Target.RGBA8).data
    return np.ascontiguousarray(pixels if texture.has_alpha else pixels[..., :3])


def _unpacked(data: bytes, number: int, scheme: int, width: int, height: int) -> NDArray[Any]:
    kind, channels = _ARRAYS[number]
    size = height * width * channels * np.dtype(kind).itemsize
    try:
        data = zlib.decompressobj().decompress(data, size) if scheme == _ZLIB else data
    except zlib.error:
        raise FileError("its compressed pixels are damaged") from None
    if len(data) != size:
        raise FileError("it is truncated or damaged")
    return np.frombuffer(data, kind).reshape(height, width, channels).copy()
