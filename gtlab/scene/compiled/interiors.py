"""The records of bodies and media."""

import numpy as np

from gtlab.errors import SceneError
from gtlab.scene.compiled.bodies import Bodies
from gtlab.scene.compiled.grids import grid_fields
from gtlab.scene.compiled.tables import Buffers, C, Row
from gtlab.scene.compiled.units import FAR, Units
from gtlab.scene.medium import HenyeyGreenstein, Medium, Schlick


def medium_row(medium: Medium | None, units: Units, buffers: Buffers) -> Row:
    """A `Medium`."""
    if medium is None or medium.is_clear:
        return {}
    phase = medium.phase
    if max(*medium.sigma_a, *medium.sigma_s) * units.length > FAR:
        raise SceneError(
            f"{medium.label}: its mean free path is under {1 / FAR:g} of the scene's extent, which"
            f" is about {units.length:.0e}. Narrow its bounds, or shrink the largest shape"
        )
    low, high = ([-FAR] * 3, [FAR] * 3) if medium.bounds is None else units.points(medium.bounds)
    row: Row = {
        "present": 1,
        "absorption": np.multiply(medium.sigma_a, units.length),
        "scattering": np.multiply(medium.sigma_s, units.length),
        "low": low,
        "high": high,
    }
    if medium.grids:
        row |= grid_fields(medium, units, buffers)
    if isinstance(phase, Schlick):
        return row | {"phase": C["PHASE_SCHLICK"], "asymmetry": phase.k}
    return row | {"asymmetry": phase.g if isinstance(phase, HenyeyGreenstein) else 0}


def body_rows(
    bodies: Bodies, shape_rows: list[Row], buffers: Buffers
) -> tuple[list[Row], list[Medium]]:
    """A `Body` for each part of each shape that bounds one, which is linked to them.

    The media that they name are numbered from 1, after the scene's own.
    """
    rows: list[Row] = []
    media: dict[Medium, int] = {}
    looks: dict[str, int] = {}
    for body in bodies.tracked:
        row = {
            "rank": body.rank,
            "ior": body.ior,
            "medium": media.setdefault(body.medium, len(media) + 1),
            "look": looks.setdefault(body.look, len(looks)),
            "shell": -1,
            "is_cavity": body.volume < 0,
            "has_own_ratio": body.has_own_ratio,
        }
        for index, part in body.members:
            shape, labels = shape_rows[index], bodies.face_parts.get(index)
            if shape["first_body"] < 0:
                shape["first_body"], shape["parts"] = len(rows), buffers.add(labels)
                shape["flags"] |= C["SHAPE_BOUNDARY"]
                rows += [{"rank": -1, "shell": -1}] * (
                    1 if labels is None else int(labels.max()) + 1
                )
            rows[shape["first_body"] + part] = row
    for body in bodies.tracked:
        if body.shell is not None:
            own, shell = (
                shape_rows[b.members[0][0]]["first_body"] + b.members[0][1]
                for b in (body, body.shell)
            )
            rows[own]["shell"] = shell
    return rows, list(media)


def bounds_row(bodies: Bodies, units: Units) -> Row:
    """The fields of `World` that hold a box around all bodies."""
    if not bodies.tracked:
        return {}
    corners = units.points(np.concatenate([body.bounds for body in bodies.tracked]))
    margin = 1e-3 * np.abs(corners).max()
    return {"bodies_low": corners.min(axis=0) - margin, "bodies_high": corners.max(axis=0) + margin}
