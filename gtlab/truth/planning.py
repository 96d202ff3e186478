"""Choosing a render's `Plan`.

It follows from the audit's evidence, and depends on the scene, the integral, the size and the
estimator alone. Costs are counted in paths, never by a clock.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtlab import _core
from gtlab.images.recipe import Recipe
from gtlab.scene.compiled.tables import C, constant
from gtlab.scene.scene import Scene
from gtlab.truth.audit.evidence import Effort, gather_evidence
from gtlab.truth.audit.forecast import Forecast
from gtlab.truth.audit.highlights import Highlights
from gtlab.truth.audit.plan import Connections, Plan
from gtlab.truth.audit.rarity import rarity_of
from gtlab.truth.cache import PerScene
from gtlab.truth.chains.planes import mirrors_of, shiny_shapes
from gtlab.truth.chains.routes import NO_ROUTES, Routes
from gtlab.truth.guiding.emission_training import train_emission
from gtlab.truth.guiding.photons import CausticGuide
from gtlab.truth.reach import Missing, solves_chains
from gtlab.truth.sensors import rules
from gtlab.truth.settings import GUIDED_ESTIMATORS

_EASY = 4  # A sample's relative variance, up to which paths alone do well.
# The foreseen gain in efficiency for which particles are added. Path training, which the evidence
# knows nothing of, gains several times too. Less will do if it clears marks at 256 samples, and
# even a loss if it clears them at 16,384.
_WORTHWHILE, _WORTHWHILE_IF_CLEARING = 8, np.array([1.5, 0.2])
_WORTHWHILE_IF_HIDDEN = 2
_FEW_PARTICLES, _WORTHWHILE_IF_FEW = 1 / 4, 1.5  # So few cost little if the forecast is wrong.
_FEW_CELLS, _MANY_CELLS = 0.05, 0.15
_PARTICLE_COUNTS, _CONNECTION_COUNTS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4), (1, 2, 4)
# In camera paths: a particle, each route of one, a target's particle; and, for a whole image, the
# caustic guide and the routes of lights.
_PARTICLE_COST, _ROUTE_COST, _CONNECTION_COST, _CAUSTIC_COST, _SOLVING_COST = (
    0.9,
    1.0,
    1.5,
    3.0,
    3.0,
)
_GUIDE_PHOTONS = 32  # For each pixel.
_FEWEST_PHOTONS, _MOST_PHOTONS = 1 << 14, 1 << 19

# The estimators whose paths find light as others' do.
_AUDITED_AS = {"simple": "mis", "particle": "auto", "bidirectional": "auto"}


_PLANS: PerScene[Plan] = PerScene(8)


def plan_of(scene: Scene, recipe: Recipe, record: NDArray[Any], missing: Missing | None) -> Plan:
    """`record` is the core's recipe. A recipe of sampling version 1 gets no aids."""
    if not scene.sources or not rules.measures_light(scene):
        return Plan()
    record = record.copy()
    record["estimator"] = constant("ESTIMATOR", _AUDITED_AS.get(recipe.estimator, recipe.estimator))
    planner = _Planner(scene, recipe, record, missing)
    settings = recipe.size, recipe.max_bounces, recipe.estimator, recipe.filter, planner.may_aid
    key = record["camera"].tobytes(), settings, missing is None, bool(recipe.parts)
    return _PLANS.get(scene.compiled, key, planner.plan_for_parts if recipe.parts else planner.plan)


class _Planner:
    def __init__(
        self, scene: Scene, recipe: Recipe, record: NDArray[Any], missing: Missing | None
    ) -> None:
        self.scene, self.recipe, self.record, self.missing = scene, recipe, record, missing
        is_auto = recipe.estimator in GUIDED_ESTIMATORS
        self.may_aid = is_auto and recipe.sampling_version > 1
        self.may_splat = (
            is_auto
            and not rules.shuns_particles(scene, recipe)
            and (missing is None or missing.only_in_mirrors)
        )
        self.mirrors, self.shiny = mirrors_of(scene), shiny_shapes(scene)

    def plan(self) -> Plan:
        recipe = self.recipe
        self.highlights = Highlights.of(self.scene, self.record)
        seeks_particles = recipe.estimator in ("bidirectional", "particle")
        if recipe.max_bounces == 0 or not (self.shiny or seeks_particles):
            self._look(Effort.quick(recipe.size))
            forecast, evidence = self.forecast, self.forecast.evidence
            parts = forecast.parts(Plan(), with_glints=True)
            is_easy = forecast.variance(parts) < _EASY and not evidence.unseen.any()
            if is_easy and not (rarity := rarity_of(parts, evidence.level)).doubtful.any():
                has_highlights = self.highlights.added_to(rarity, evidence.level).doubtful.any()
                return forecast.audited(Plan()) if has_highlights else Plan()
        self._look(Effort.full(recipe.size))
        if recipe.estimator == "particle":
            trained = train_emission(self.scene, self.forecast.evidence.caustic_record)
            self.forecast.learn(trained.guide, trained.rates)
        plan = self._for_delta_lights()
        if self.may_aid and self.may_splat:
            plan = self._with_particles(plan)
        if self.may_aid:
            plan = self._for_hidden_light(plan)
        plan = replace(plan, particle_light=self.forecast.carried(plan)) if plan.is_aided else plan
        plan = self.forecast.audited(plan)
        return replace(plan, reaudit=partial(self.forecast.guided, plan)) if plan.audit else plan

    def plan_for_parts(self) -> Plan:
        return replace(self.plan(), forecast=self._full_forecast)

    def _full_forecast(self) -> Forecast:
        """A part may be hard where the whole is easy."""
        if not self.effort.aims:
            self._look(Effort.full(self.recipe.size))
        return self.forecast

    def _look(self, effort: Effort) -> None:
        self.effort: Effort = effort
        evidence = gather_evidence(
            self.scene,
            self.record,
            effort,
            self.highlights,
            self.may_aid and self.may_splat and self.scene.camera.is_flat,
            solves_chains(self.scene, self.recipe),
        )
        self.forecast: Forecast = Forecast(
            evidence, self.recipe.estimator, self.may_splat, self.missing is not None
        )

    def _time(self, plan: Plan) -> float:
        """Of one sample, in camera paths."""
        forecast, routes = self.forecast, len(plan.camera_routes.listed)
        time = 1.0
        if plan.emission_guide is not None:
            time += plan.particles * (_PARTICLE_COST + _ROUTE_COST * routes)
        hidden = forecast.share_of_cells(~forecast.are_shown(plan))
        if plan.connections is not None:
            time += (
                _CONNECTION_COST
                * plan.connections.particles
                * forecast.share_of_cells(forecast.views(plan)[1] > 0)
            )
        if plan.light_routes is not None:
            time += _SOLVING_COST * (1 if plan.solves_everywhere else hidden)
        if plan.caustics is not None:
            time += _CAUSTIC_COST * forecast.share_of_cells(forecast.are_guided(plan))
        return time

    def _cost(self, plan: Plan) -> float:
        return self.forecast.variance(self.forecast.parts(plan)) * self._time(plan)

    def _for_delta_lights(self) -> Plan:
        """Their caustics are solved for, or left to particles where that is cheaper."""
        evidence = self.forecast.evidence
        solved = Plan(
            light_routes=evidence.light_routes, solves_everywhere=bool(evidence.light_routes)
        )
        if not (self.may_splat and self.forecast.is_sizeless.any()):
            return solved
        trained = train_emission(self.scene, evidence.caustic_record, self.mirrors, only_delta=True)
        self.forecast.learn(trained.guide, trained.rates)
        if evidence.light_routes is None or trained.is_lost:
            return solved
        return min(solved, Plan(trained.guide, light_routes=evidence.light_routes), key=self._cost)

    def _with_particles(self, plain: Plan, routes: Routes = NO_ROUTES) -> Plan:
        forecast, evidence = self.forecast, self.forecast.evidence
        is_forced, routed = (
            self.recipe.estimator == "bidirectional",
            replace(plain, camera_routes=routes),
        )
        shown = forecast.are_shown(routed)

        def cost(plan: Plan, hidden: float = 0) -> float:
            return (forecast.variance(forecast.parts(plan, only=shown)) + hidden) * self._time(plan)

        doubt = forecast.doubtful_shares(plain)
        if not is_forced and cost(plain) < _EASY * self._time(plain) and doubt.max() < _FEW_CELLS:
            return plain
        trained = train_emission(
            self.scene,
            evidence.caustic_record,
            self.shiny,
            evidence.seen,
            chains=routed.particle_chains(self.scene),
        )
        if trained.is_lost or not trained.rates.any():
            return plain
        forecast.learn(trained.guide, trained.rates)
        # More particles do nothing for what they cannot show, whose noise is at least this.
        hidden = (
            _EASY * float(evidence.light[~shown].sum() / evidence.light.sum()) if shown.any() else 0
        )
        best = min(
            (
                replace(routed, emission_guide=trained.guide, particles=n, rates=n * trained.rates)
                for n in _PARTICLE_COUNTS
            ),
            key=partial(cost, hidden=hidden),
        )
        if is_forced or routed.is_routed:
            return best
        left = forecast.doubtful_shares(best)
        is_caustic = evidence.of_photons("flags") & C["PHOTON_BEGAN_DELTA"] != 0
        is_caustic |= evidence.of_photons("last_peak") > _core.REALS["NARROW_PEAK"]
        if left[0] > _MANY_CELLS and evidence.light[is_caustic].sum() < 0.1 * evidence.light.sum():
            return plain  # Light through a gap is rare from both sides, and focal points do better.
        needed = _WORTHWHILE_IF_CLEARING[doubt - left > _FEW_CELLS].min(initial=_WORTHWHILE)
        if best.particles <= _FEW_PARTICLES:
            needed = min(needed, _WORTHWHILE_IF_FEW)
        return plain if cost(best, hidden) * needed > cost(plain, hidden) else best

    def _for_hidden_light(self, plain: Plan) -> Plan:
        """For what the camera sees in mirrors, in gloss and through glass."""
        forecast, is_forced = self.forecast, self.recipe.estimator == "bidirectional"
        guided, routes = self._with_caustic_guide(plain), forecast.evidence.camera_routes
        hidden = forecast.parts(guided, only=~forecast.evidence.is_in_view)
        doubt = forecast.doubtful_shares(guided)
        if not is_forced and forecast.variance(hidden) < _EASY and doubt.max() < _FEW_CELLS:
            return guided
        richer = self._with_particles(plain, routes) if len(routes.listed) else plain
        richer = self._with_caustic_guide(self._with_connections(richer))
        left = forecast.doubtful_shares(richer)
        needed = _WORTHWHILE_IF_CLEARING[doubt - left > _FEW_CELLS].min(
            initial=_WORTHWHILE_IF_HIDDEN
        )
        return richer if is_forced or self._cost(richer) * needed < self._cost(guided) else guided

    def _with_connections(self, plain: Plan) -> Plan:
        forecast, guide = self.forecast, self.forecast.evidence.emission[0]
        rates = forecast.learn(guide)
        plans = [
            replace(plain, connections=Connections(guide, n, n * rates)) for n in _CONNECTION_COUNTS
        ]
        joined = forecast.views(plans[0])[1] > 0
        if not joined.any():
            return plain

        def cost(plan: Plan) -> float:
            return (forecast.variance(forecast.parts(plan, only=joined)) + 1) * self._time(plan)

        return min(plans if self.recipe.estimator == "bidirectional" else [plain, *plans], key=cost)

    def _with_caustic_guide(self, plain: Plan) -> Plan:
        forecast, evidence = self.forecast, self.forecast.evidence
        is_caustic = evidence.of_photons("flags") & C["PHOTON_BEGAN_DELTA"] != 0
        is_aimable = is_caustic & ~forecast.is_glint & ~forecast.is_sizeless
        pixels = self.recipe.size[0] * self.recipe.size[1]
        wanted = min(max(_GUIDE_PHOTONS * pixels, _FEWEST_PHOTONS), _MOST_PHOTONS)
        guide = CausticGuide(evidence.caustic_record, evidence.emission[1], wanted)
        guided, parts = replace(plain, caustics=guide), forecast.parts(plain)
        before, helped = forecast.variance(parts), is_aimable & forecast.are_guided(plain)
        parts.sample[: len(helped)][helped] = 0
        at_best = forecast.variance(parts)
        if at_best * self._time(guided) >= self._cost(plain) or before - at_best < _EASY / 2:
            return plain
        if forecast.aid is None:
            forecast.aim(self.scene.compiled.core, guide.on(self.scene), np.flatnonzero(is_aimable))
        return min(plain, guided, key=self._cost)
