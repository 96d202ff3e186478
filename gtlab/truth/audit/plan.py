"""What a render adds to its camera paths, and what it may miss even so."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtlab.arrays import Floats
from gtlab.images import marks
from gtlab.scene.compiled.tables import C
from gtlab.scene.scene import Scene
from gtlab.truth.chains.light_routes import LightRoutes
from gtlab.truth.chains.planes import planes_of
from gtlab.truth.chains.routes import NO_CHAINS, NO_PHOTONS, NO_ROUTES, Chains, Routes
from gtlab.truth.guiding.emission_guide import EmissionGuide
from gtlab.truth.guiding.photons import CausticGuide
from gtlab.truth.guiding.regions import LightGuide


class Connections(NamedTuple):
    """Where the particles of targets start, how many each has, and their `connection_rates`."""

    guide: EmissionGuide
    particles: int
    rates: Floats


@dataclass(frozen=True, eq=False)
class Plan:
    """By default, camera paths alone and no doubt.

    Attributes
    ----------
    emission_guide : for particles that are joined to the camera, if there are any
    particles, rates : see `particles_a_sample` and `particle_rates` in csrc/truth/work.h
    camera_routes : the chains by way of which they are joined too
    connections : see csrc/truth/integrators/connections.h
    particle_light : a coarse image of the light that both carry
    light_routes : for solving the caustics of delta lights
    solves_everywhere : whether that is done even where particles could show them
    caustics : the caustic guide, if there is one
    audit : as in `Recipe`
    hard_error : see `Rarity.error`
    reaudit : gives the plan with the audit for trained focal points, if it has any marks
    forecast : gives a `Forecast` from full evidence. It is kept only to audit parts of the light
    """

    emission_guide: EmissionGuide | None = None
    particles: float = 1
    rates: Floats = field(default_factory=lambda: np.zeros(8))
    camera_routes: Routes = NO_ROUTES
    connections: Connections | None = None
    light_routes: LightRoutes | None = None
    solves_everywhere: bool = False
    particle_light: Floats = field(default_factory=lambda: np.zeros((1, 1)))
    caustics: CausticGuide | None = None
    audit: tuple[str, ...] = ()
    hard_error: Floats = field(default_factory=lambda: np.zeros((1, 1, marks.LEVELS)))
    reaudit: Callable[[Any, Any], "Plan"] | None = None
    forecast: Callable[[], Any] | None = None

    @property
    def is_aided(self) -> bool:
        """Whether it adds anything to the paths."""
        aids = self.emission_guide, self.connections, self.light_routes, self.caustics
        return any(aid is not None for aid in aids)

    @property
    def is_shared(self) -> bool:
        """Whether its particles carry a share of all light, and not only delta lights' caustics."""
        return bool(self.rates.any())

    @property
    def is_routed(self) -> bool:
        """Whether it has `camera_routes`."""
        return len(self.camera_routes.listed) > 0

    def travelling(self) -> "Plan":
        """With only what a worker needs."""
        bare = Plan()
        return replace(self, audit=(), hard_error=bare.hard_error, reaudit=None, forecast=None)

    def write_into(self, record: NDArray[Any]) -> None:
        """Set its fields of the core's recipe."""
        record["particles_a_sample"], record["particle_rates"] = self.particles, self.rates
        if self.connections is not None:
            record["connections"], record["connection_rates"] = self.connections[1:]
        if self.light_routes is not None:
            where = "EVERYWHERE" if self.solves_everywhere else "WHERE_HIDDEN"
            record["solves_chains"] = C[f"SOLVES_{where}"]

    def particle_chains(self, scene: Scene) -> Chains:
        """For the particles that are joined to the camera."""
        return Chains(planes_of(scene), self.camera_routes) if self.is_routed else NO_CHAINS

    def path_guide(self, scene: Scene, points: NDArray[Any], lights: LightGuide) -> tuple[Any, ...]:
        """The core's guide for camera paths, with what training has learnt."""
        chains = self.particle_chains(scene)
        if self.light_routes is not None:
            chains = self.light_routes.on(scene)._replace(camera=self.camera_routes)
        caustics = self.caustics.on(scene) if self.caustics else NO_PHOTONS
        return points, *caustics, chains, lights, *(self.connections or ())[:1]
