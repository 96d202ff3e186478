"""The bodies that rays can be inside, and which of them decides where they overlap.

A body is a closed part of a shape that refracts or holds a medium; or several open parts that close
together; or an open sheet with its seal. Rays keep track only of the bodies that need it: glass
that meets no other glass and no medium refracts by its material's own ratio.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab.arrays import Floats
from gtlab.errors import SceneError
from gtlab.scene.compiled import parts, seals
from gtlab.scene.compiled.parts import Parts
from gtlab.scene.medium import Medium
from gtlab.scene.round_shapes import Disc, Round
from gtlab.scene.shapes import Polygonal, Shape

CLEAR = Medium(0, 0)

_SAME_VOLUME = 1e-3
_LIQUID = 1.4  # An open sheet of a lower index is a liquid's surface, and else a pane.
_DEPTH = 2  # How far a seal without a bed reaches, in diagonals of the scene.
_OPAQUE = 12  # Or to this optical depth.
_FLATTEST_SHEET = 0.5  # Its area as seen from the front, over its whole area.


class Content(NamedTuple):
    """What a shape says of its inside. `ior` is 0 if it does not refract."""

    ior: float
    outside_ior: float | None
    interior: Medium | None
    exterior: Medium | None
    priority: int

    @classmethod
    def of(cls, shape: Shape) -> "Content":
        """Of any shape."""
        ior, outside_ior = shape.material.indices or (0.0, None)
        return cls(ior, outside_ior, shape.inner_medium, shape.exterior, shape.priority)


@dataclass(eq=False)
class Body:
    """One body, or one open sheet that is none, whose `volume` is then NaN.

    Attributes
    ----------
    members : the (shape, part) pairs that bound it
    volume : negative for a cavity
    stratum : sheets give way to closed bodies, and to lower sheets, by this key
    shell : the body that a cavity is cut out of
    rank : its precedence among the tracked bodies, or −1
    """

    members: list[tuple[int, int]]
    content: Content
    bounds: Floats
    volume: float
    look: str
    stratum: tuple[float, int] = (np.inf, 0)
    shell: "Body | None" = None
    rank: int = -1
    ior: float = field(init=False)
    medium: Medium = field(init=False)
    has_own_ratio: bool = field(init=False)

    def __post_init__(self) -> None:
        self.ior, self.medium = self.content.ior, self.content.interior or CLEAR
        self.has_own_ratio = self.content.outside_ior is not None


@dataclass
class Bodies:
    """A scene's tracked bodies.

    Attributes
    ----------
    seals : shapes to add after the scene's own
    face_parts : for each shape of several parts, each face's
    interact : whether any glass is affected by other glass or by a medium
    """

    tracked: list[Body] = field(default_factory=list)
    seals: list[Shape] = field(default_factory=list)
    face_parts: dict[int, NDArray[np.uint32]] = field(default_factory=dict)
    interact: bool = False


def find_bodies(
    shapes: Sequence[Shape], medium: Medium | None, box: Floats, intersect: seals.Intersect
) -> Bodies:
    """`box` holds the scene. An open shape that needs an inside is a `SceneError`."""
    bodies = Bodies()
    holders = [i for i, shape in enumerate(shapes) if shape.material.indices or shape.inner_medium]
    holders += [i for i, shape in enumerate(shapes) if shape.exterior and i not in holders]
    if not holders:
        return bodies
    medium = None if medium is None or medium.is_clear else medium
    found, opened = _group_parts(shapes, holders, bodies)
    has_company = medium is not None or len(found) + len(opened) > 1
    for body, whole in opened:
        is_named = bool(body.content.interior or body.content.exterior)
        owners = [shapes[index] for index, _ in body.members]
        if is_named and not (_is_flat(whole) and all(s.material.may_be_a_sheet for s in owners)):
            raise SceneError(
                f"{owners[0].label} has an interior or an attenuation_color, and is not closed:"
                " fill its holes, and wind all its faces the same way. Only a sheet of Dielectric"
                " may stay open"
            )
        may_be_closed = has_company and not body.has_own_ratio
        if not _is_flat(whole):
            if may_be_closed:
                _put_lids_on(body, shapes, bodies)
        elif is_named or (may_be_closed and body.ior < _LIQUID):
            found += _sealed(
                body, seals.facing(whole["flux"]), shapes, bodies, box, intersect, medium
            )
    found += [body for body, _ in opened]
    _settle_cavities(found, medium)
    _track(found, medium, bodies)
    return bodies


def open_shapes(shapes: Sequence[Shape], holes: float = parts.HOLES) -> set[int]:
    """The indices of those that have a part which is not closed, even together with others."""
    sheets = _group_parts(shapes, list(range(len(shapes))), Bodies(), holes)[1]
    return {index for sheet, _ in sheets for index, _ in sheet.members}


def _group_parts(
    shapes: Sequence[Shape], holders: list[int], bodies: Bodies, holes: float = parts.HOLES
) -> tuple[list[Body], list[tuple[Body, Parts]]]:
    """The closed bodies, and the open sheets with their measures."""

    def body(members: list[tuple[int, int]], part: Parts, volume: float) -> Body:
        look = min(shapes[index].material.look for index, _ in members)
        content = Content.of(shapes[members[0][0]])
        if content.exterior and not np.isnan(volume):
            raise SceneError(
                f"{shapes[members[0][0]].label} is closed, so what is around it decides its"
                " exterior: give that medium to the scene, or to a larger shape"
            )
        return Body(members, content, np.array([part["low"], part["high"]]), volume, look)

    closed: list[Body] = []
    loose: dict[Content, list[tuple[tuple[int, int], Parts]]] = defaultdict(list)
    for index, (own, labels) in zip(
        holders, parts.parts_of([shapes[i] for i in holders]), strict=True
    ):
        if labels is not None:
            bodies.face_parts[index] = labels
        measured = zip(own, parts.are_closed(own, holes), parts.volumes(own).tolist(), strict=True)
        for number, (part, is_closed, volume) in enumerate(measured):
            if is_closed:
                closed.append(body([(index, number)], part, volume))
            elif parts.is_doubled(part) and shapes[index].material.indices:
                raise SceneError(
                    f"{shapes[index].label} has each face twice, back to back, so its glass has no"
                    " inside: remove the reversed faces, or use Dielectric(thin=True)"
                )
            elif part["area"] > 0:
                loose[Content.of(shapes[index])].append(((index, number), part))

    sheets = []
    for pieces in loose.values():
        records = np.array([part for _, part in pieces], pieces[0][1].dtype)
        groups = defaultdict(list)
        for i, label in enumerate(parts.overlap_labels(records["low"], records["high"]).tolist()):
            groups[label].append(i)
        for group in groups.values():
            members, whole = [pieces[i][0] for i in group], parts.joined(records[group])
            if parts.are_closed(whole, holes)[0]:
                closed.append(body(members, whole[0], parts.volumes(whole)[0]))
            elif _is_flat(whole[0]) or not _is_pane(records[group]):
                sheets.append((body(members, whole[0], np.nan), whole[0]))
            else:
                sheets += [(body([pieces[i][0]], records[i], np.nan), records[i]) for i in group]
    return closed, sheets


def _is_flat(part: Parts) -> bool:
    return bool(np.linalg.norm(part["flux"]) > _FLATTEST_SHEET * part["area"])


def _is_pane(records: Parts) -> bool:
    """Whether they are two sheets that face apart."""
    return len(records) == 2 and all(map(_is_flat, records))


def _add_seals(body: Body, added: Sequence[Shape], shapes: Sequence[Shape], bodies: Bodies) -> None:
    for seal in added:
        body.members.append((len(shapes) + len(bodies.seals), 0))
        bodies.seals.append(seal)
    corners = np.concatenate([body.bounds, *(seal.bounds for seal in added)])
    body.bounds = np.array([corners.min(axis=0), corners.max(axis=0)])


def _round_members(body: Body, shapes: Sequence[Shape]) -> list[Round]:
    return [shape for index, _ in body.members if isinstance(shape := shapes[index], Round)]


def _put_lids_on(body: Body, shapes: Sequence[Shape], bodies: Bodies) -> None:
    if rounds := _round_members(body, shapes):
        discs = seals.round_lids(rounds)
        whole = parts.joined(np.concatenate([own for own, _ in parts.parts_of([*rounds, *discs])]))
        if len(rounds) == len(body.members) and parts.are_closed(whole)[0]:
            body.volume = float(parts.volumes(whole)[0])
            _add_seals(body, discs, shapes, bodies)
        return
    triangles = np.concatenate([triangles_of(shapes, bodies, *member) for member in body.members])
    if (lids := seals.lids(triangles)) is None:
        return
    volume = float(np.linalg.det(np.r_[triangles, lids] - body.bounds[0]).sum() / 6)
    if volume > _SAME_VOLUME * np.prod(np.ptp(body.bounds, axis=0)) > 0:
        body.volume = volume
        _add_seals(body, [seals.as_seal(lids)], shapes, bodies)


def _sealed(
    sheet: Body,
    front: Floats,
    shapes: Sequence[Shape],
    bodies: Bodies,
    box: Floats,
    intersect: seals.Intersect,
    medium: Medium | None,
) -> list[Body]:
    """Makes a body of `sheet`, and returns those of what is in front of it and under its beds."""
    if circle := _lone_circle(sheet, shapes):
        vertices, faces = circle.tessellated(seals.SOUNDED_SIDES)
        triangles, front = vertices[faces], circle.flux / np.linalg.norm(circle.flux)
    else:
        triangles = np.concatenate([triangles_of(shapes, bodies, *m) for m in sheet.members])
    diagonal, level = float(np.linalg.norm(box[1] - box[0])), float((triangles @ front).mean())
    dimming = min(sheet.medium.sigma_a) * diagonal
    deepest = level - diagonal * (np.clip(_OPAQUE / dimming, _DEPTH, 1000) if dimming else _DEPTH)
    basin = seals.basin_of(triangles, front, deepest, box, shapes, intersect)
    if circle:
        _add_seals(sheet, seals.round_well(circle, front, basin.floor)[:2], shapes, bodies)
    else:
        _add_seals(
            sheet, [seals.as_seal(seals.walls(triangles, front, basin.floor))], shapes, bodies
        )
    sheet.volume, sheet.stratum = float(np.prod(np.ptp(sheet.bounds, axis=0))), (-level, 0)

    def enclosed(added: Sequence[Shape], ior: float, held: Medium | None) -> Body:
        content = Content(ior, None, held, None, sheet.content.priority)
        body = Body([], content, added[0].bounds, sheet.volume, sheet.look, stratum=(-level, 1))
        _add_seals(body, added, shapes, bodies)
        return body

    def behind(top: Floats, up: Floats, floor: float) -> list[Shape]:
        return [seals.as_seal(np.r_[top, seals.walls(top, up, floor)])]

    below = basin.floor - 0.01 * (level - basin.floor)
    others = [
        enclosed(behind(bed, front, min(below, (bed @ front).min())), 1.0, medium)
        for bed in basin.beds
    ]
    if sheet.content.exterior:
        ceiling = -level - _DEPTH * diagonal
        room = (
            seals.round_well(circle, -front, ceiling)
            if circle
            else behind(triangles[:, ::-1], -front, ceiling)
        )
        others.append(enclosed(room, 0.0, sheet.content.exterior))
    return others


def _lone_circle(sheet: Body, shapes: Sequence[Shape]) -> Disc | None:
    """The disc that a sheet is. Other round sheets have no exact seal, and are a `SceneError`."""
    if not (rounds := _round_members(sheet, shapes)):
        return None
    first = rounds[0]
    is_alone = len({shapes[index].digest for index, _ in sheet.members}) == 1
    if is_alone and isinstance(first, Disc) and first.world_radius is not None:
        return first
    raise SceneError(
        f"{first.label} is part of a liquid's open surface, and the only round shape that can be"
        " one is a single circular Disc: close the liquid, or use a Mesh"
    )


def triangles_of(shapes: Sequence[Shape], bodies: Bodies, index: int, part: int) -> Floats:
    """Of one member of a body, in world space: shape (n, 3, 3)."""
    shape = shapes[index]
    assert isinstance(shape, Polygonal)
    vertices, faces = shape.world_triangles()
    labels = bodies.face_parts.get(index)
    return np.asarray(vertices[faces if labels is None else faces[labels == part]])


def _settle_cavities(found: list[Body], medium: Medium | None) -> None:
    """A cavity holds air, and its own medium only if that is not its host's."""
    solids = [body for body in found if body.volume > 0]
    boxes = np.array([body.bounds for body in solids]).reshape(-1, 2, 3)
    for cavity in (body for body in found if body.volume < 0):
        slack = 1e-3 * np.ptp(cavity.bounds, axis=0).max()
        around = (boxes[:, 0] < cavity.bounds[1] + slack) & (boxes[:, 1] > cavity.bounds[0] - slack)
        hosts = [solids[i] for i in np.flatnonzero(around.all(axis=1))]
        hosts = [host for host in hosts if host.volume > (1 - _SAME_VOLUME) * -cavity.volume]
        if cavity.medium in [medium, *(host.medium for host in hosts)]:
            cavity.medium = CLEAR
        if cavity.ior:
            # Without any glass around it, it can only keep the ratio that it states.
            cavity.has_own_ratio |= not any(host.ior for host in hosts)
            cavity.ior = cavity.content.outside_ior or 1.0
        shells = [
            host
            for host in hosts
            if host.look == cavity.look
            and (host.bounds[0] < cavity.bounds[0] + slack).all()
            and (host.bounds[1] > cavity.bounds[1] - slack).all()
        ]
        if shells:
            # Its air keeps out what is around the shell, and gives way to what is in the shell.
            shell = cavity.shell = min(shells, key=lambda host: host.volume)
            outer = [host.content.priority for host in hosts if host.volume > shell.volume]
            priority = max(outer, default=min(shell.content.priority, 0))
            cavity.content = cavity.content._replace(priority=priority)
            cavity.volume = -shell.volume


def _track(found: list[Body], medium: Medium | None, bodies: Bodies) -> None:
    boxes = np.array([body.bounds for body in found]).reshape(-1, 2, 3)
    groups = defaultdict(list)
    for body, label in zip(
        found, parts.overlap_labels(boxes[:, 0], boxes[:, 1]).tolist(), strict=True
    ):
        groups[label].append(body)
    for group in groups.values():
        solid = [body for body in group if not np.isnan(body.volume)]
        has_media = any(not body.medium.is_clear for body in solid)
        is_in_fog = medium is not None and any(_is_within(body, medium) for body in solid)
        follows_others = any(body.ior and not body.has_own_ratio for body in solid)
        interacts = is_in_fog or (len(group) > 1 and (follows_others or has_media))
        if interacts or has_media:
            bodies.tracked += solid
        bodies.interact |= interacts

    # Volumes that differ only by rounding fall into one class, in which content decides.
    bodies.tracked.sort(key=lambda body: -abs(body.volume))
    sizes = np.abs([body.volume for body in bodies.tracked])
    classes = np.cumsum(sizes < (1 - _SAME_VOLUME) * np.r_[sizes[:1], sizes[:-1]]).tolist()
    keys = [
        (
            b.content.priority,
            b.stratum,
            size,
            (b.volume < 0) == (b.shell is None),
            not b.medium.is_clear,
            b.ior,
            b.medium.digest,
            b.look,
        )
        for b, size in zip(bodies.tracked, classes, strict=True)
    ]
    for rank, i in enumerate(sorted(range(len(keys)), key=keys.__getitem__)):
        bodies.tracked[i].rank = rank


def _is_within(body: Body, medium: Medium) -> bool:
    bounds = medium.bounds
    return bounds is None or bool(
        ((body.bounds[0] < bounds[1]) & (body.bounds[1] > bounds[0])).all()
    )
