"""The C core. Its records are NumPy arrays of `DTYPES`; csrc documents their fields."""

from typing import Any, final

import numpy as np
from numpy.typing import NDArray

DTYPES: dict[str, np.dtype[Any]]
CONSTANTS: dict[str, int]
REALS: dict[str, float]
PARAMETERS: dict[str, tuple[int, int]]
"""The offset and width of each material parameter, by a name such as "PHONG_EXPONENT"."""
INSTRUCTION_SETS: tuple[str, ...]
"""Those that this processor and build can run, the fastest first."""
EMBREE_VERSION: str

_Records = NDArray[Any]
_ObstacleTree = tuple[_Records, NDArray[np.float64], _Records, NDArray[np.float64], float]
_Words = NDArray[np.uint64]
_Chains = tuple[Any, Any, Any, Any]  # See gtlab/truth/chains/routes.py.
# Focal points, photons and nodes; and perhaps `_Chains`, and the `_EmissionGuide` of connections.
_PathGuide = tuple[Any, ...]
_Parts = tuple[_Records, NDArray[np.bool_], NDArray[np.bool_]]  # With sources and materials.
_EmissionGuide = tuple[_Records, _Records, NDArray[np.float64]]

@final
class Scene:
    """Checks the tables and keeps them alive. They must not change afterwards."""

    def __new__(
        cls,
        world: _Records,
        shapes: _Records,
        materials: _Records,
        textures: _Records,
        emitters: _Records,
        suns: _Records,
        bodies: _Records,
        media: _Records,
        buffers: tuple[NDArray[Any], ...],
        instruction_set: str,
        /,
    ) -> Scene: ...
    def has_ties(self) -> bool:
        """Whether it matters to the image which of some two touching faces acts."""

    def intersect(
        self, rays: NDArray[np.float64], hits: _Records, as_camera: bool, cull: bool = ..., /
    ) -> None: ...
    def transmittance(self, rays: NDArray[np.float64], shares: NDArray[np.float32], /) -> None: ...
    def draw_shadow_map(
        self, frame: _Records, first_row: int, rows: int, depths: NDArray[np.float32], /
    ) -> None: ...
    def draw_shafts_frame(
        self,
        frame: _Records,
        depths: NDArray[np.float32] | None,
        first_row: int,
        rows: int,
        surfaces: NDArray[np.float32],
        shafts: NDArray[np.float32],
        /,
    ) -> None: ...
    def draw_soft_shadows(
        self,
        frame: _Records,
        first_pixel: int,
        first_sample: int,
        samples: int,
        pixels: NDArray[np.float32],
        /,
    ) -> None: ...
    def render_tile(
        self,
        recipe: _Records,
        guide: _PathGuide,
        pixel_samples: NDArray[np.int32] | None,
        tile: tuple[int, int, int, int],
        first_batch: int,
        batch_count: int,
        splats: _Records | None,
        sums: tuple[_Words, _Words, _Words, NDArray[np.bool_]],
        cancel: NDArray[np.int32],
        parts: _Parts = ...,
        /,
    ) -> None: ...
    def train_paths(
        self,
        recipe: _Records,
        guide: _PathGuide,
        round: int,
        first_pixel: int,
        pixel_count: int,
        paths: _Records,
        steps: _Records,
        cancel: NDArray[np.int32],
        /,
    ) -> int: ...
    def weigh_focal_points(
        self, points: _Records, steps: _Records, ratios: NDArray[np.float32], /
    ) -> None: ...
    def gather_focal_points(
        self, points: _Records, steps: _Records, weights: NDArray[np.float32], moments: _Records, /
    ) -> None: ...
    def sky_tiles(self) -> tuple[int, int, int]: ...
    def adapt_sky(
        self, normals: NDArray[np.float32], visible: NDArray[np.float32], totals: _Records, /
    ) -> None: ...
    def probe_sky(
        self, guide: tuple[Any, Any], steps: _Records, key: int, rays: int, probes: _Records, /
    ) -> None: ...
    def splat_particles(
        self,
        recipe: _Records,
        guide: _EmissionGuide,
        first_batch: int,
        first: int,
        count: int,
        splats: _Records,
        cancel: NDArray[np.int32],
        chains: _Chains = ...,
        parts: _Parts = ...,
        /,
    ) -> None: ...
    def train_emission(
        self,
        recipe: _Records,
        guide: _EmissionGuide,
        first_batch: int,
        first: int,
        count: int,
        particles: _Records,
        cancel: NDArray[np.int32],
        chains: _Chains = ...,
        /,
    ) -> None: ...
    def trace_photons(
        self,
        recipe: _Records,
        guide: _EmissionGuide,
        first_batch: int,
        first: int,
        count: int,
        photons: _Records,
        cancel: NDArray[np.int32],
        chains: _Chains = ...,
        /,
    ) -> tuple[int, NDArray[np.float64]]:
        """How many photons it left, and `PhotonStore.emitted`."""
    def gather_photons(
        self,
        recipe: _Records,
        photons: _Records,
        trees: tuple[_Records, ...],
        paths: _Records,
        gathered: _Records,
        cancel: NDArray[np.int32],
        chains: _Chains = ...,
        /,
    ) -> int:
        """Add to `paths`, and return how much of `gathered` it filled."""
    def find_highlights(
        self,
        recipe: _Records,
        draws: int,
        spacing: float,
        highlights: _Records,
        cancel: NDArray[np.int32],
        /,
    ) -> int:
        """How many `highlights` it filled."""
    def aim_at_photons(
        self, photons: _Records, nodes: _Records, asked: _Records, densities: NDArray[np.float32], /
    ) -> None: ...
    def weigh_routes(self, chains: _Chains, photons: _Records, /) -> None:
        """Set their `light_pdf` and `strength`. See csrc/truth/integrators/light_routes.h."""
    def with_sensor(self, sensor: _Records, points: _Records, /) -> Scene:
        """A scene that shares all else with this one. See csrc/scene/sensors/sensor.h."""
    def texel_coverage(self, coverage: NDArray[np.float32], /) -> None: ...
    def inspect(
        self, subject: int, index: int, questions: _Records, answers: _Records, /
    ) -> None: ...

def build_photon_tree(nodes: _Records, /) -> None:
    """Reorder the nodes. See csrc/truth/photons/tree.h."""

def invert_emission(
    roots: _Records, offsets: NDArray[np.float64], uvs: NDArray[np.float64], /
) -> None:
    """Fill `uvs`. See csrc/truth/sampling/emission_roots.h."""

def mesh_parts(
    vertices: NDArray[np.float64], faces: NDArray[np.uint32], labels: NDArray[np.uint32], /
) -> bytearray:
    """Fill in each face's part, and return their `MeshPart`s. See csrc/scene/geometry/parts.h."""

def label_overlaps(boxes: NDArray[np.float32], labels: NDArray[np.uint32], /) -> None:
    """Give boxes that are linked by overlaps one label."""

def add_words(target: _Words, source: _Words, row: int, column: int, /) -> None:
    """Add a grid of many-word numbers into a larger one. An overflow is an error."""

def moments(
    samples: _Words, squares: _Words, batches: int, unit: float, /
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean batch sum and its standard error, times `unit`."""

def call_brdf(address: int, arguments: NDArray[np.float32], /) -> NDArray[np.float32]:
    """A compiled BRDF's RGB for each row of wo, wi and 32 parameters."""

def denoise_shadows(
    pixels: NDArray[np.float32], width: int, radius: int, filtered: NDArray[np.float32], /
) -> None:
    """Filter along each row. See csrc/techniques/soft_shadows_records.h."""

def split_sky(
    split: _Records,
    azimuths: NDArray[np.float64],
    bands: NDArray[np.float64],
    texels: NDArray[np.float32],
    kept: NDArray[np.float32],
    cells: _Records,
    /,
) -> None:
    """Fill `kept`, and add to `cells`. See csrc/techniques/sun_extraction.h."""

def refine_clusters(
    cells: _Records, clusters: int, rounds: int, labels: NDArray[np.uint32], /
) -> None:
    """Move cells to the clusters that explain them best."""

def light_balls(
    tree: _ObstacleTree,
    hull: NDArray[np.float64],
    lamp: int,
    is_sun: bool,
    faces: NDArray[np.float64],
    balls: NDArray[np.float64],
    on_surface: bool,
    lighting: NDArray[np.int8],
    /,
) -> None:
    """Fill `lighting` for each ball. See csrc/probes/margins.h."""

def sees_one_face(
    tree: _ObstacleTree,
    culling: _Records,
    frustums: NDArray[np.float64],
    faces: NDArray[np.float64],
    shapes: NDArray[np.int32],
    found: NDArray[np.bool_],
    /,
) -> None:
    """Fill `found` for each frustum. See csrc/probes/margins.h."""
