/* What tells one estimator from another. It is filled once for each piece of work, and no stage
   looks at the estimator's name. docs/theory.md has the same table in words. */
#pragma once

#include "truth/sampling/tables.h"
#include "truth/work.h"

/* How a light sample and a BSDF sample share the light that both can find. */
typedef enum {
    MIS_BALANCE,
    MIS_POWER,
    MIS_LIGHT_ONLY, /* The light sample takes it all. */
} MisHeuristic;

typedef struct {
    /* Next event estimation: each vertex takes one sample of every kind that is set here. */
    bool samples_light[LIGHT_KIND_COUNT];
    MisHeuristic heuristic;
    bool uses_normals;      /* For the light tree and the sky. Or else lights go by power. */
    bool compensates_sky;   /* See sampling/sky_tables.c. */
    bool boosts_roulette;   /* See `rr_boost_after` in roulette.h. */
    bool samples_uniformly; /* Directions, in place of the BSDF's and the phase function's. */
    /* Whether the ray after the last non-delta bounce can still find light that counts. */
    bool traces_last_ray;

    /* Paths and particles either split the light between them, or share it by weights. */
    bool paths_are_delta_only;  /* Particles carry the light whose last bounce is non-delta. */
    bool particles_start_delta; /* They carry only the caustics of delta lights. */
    bool shares_light;          /* See integrators/sharing.h. */
    bool shares_with_particles; /* Those that are joined to the camera, and not only connections. */
    bool has_lineage;           /* Whether paths keep their `Lineage`. */
} Strategy;

static inline bool has_hittable_light(const Scene *scene) {
    const Description *d = &scene->description;
    bool hittable =
        d->world.environment.present || (scene->flags & (SHAPE_EMITS_FRONT | SHAPE_EMITS_BACK));
    for (int32_t i = 0; !hittable && i < d->sun_count; i++)
        hittable = d->suns[i].one_minus_cos > 0;
    return hittable;
}

static inline Strategy strategy_of(const Recipe *recipe, const Sampling *sampling) {
    Strategy strategy = {.traces_last_ray = has_hittable_light(sampling->scene),
                         .particles_start_delta = recipe->caustics_only != 0};
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++)
        strategy.shares_with_particles |= recipe->particle_rates[kind] > 0;
    strategy.shares_light = strategy.shares_with_particles || recipe->connections;
    strategy.has_lineage = strategy.shares_light || recipe->solves_chains;
    bool samples_lights = false;
    switch (recipe->estimator) {
    case ESTIMATOR_AUTO:
    case ESTIMATOR_BIDIRECTIONAL:
        samples_lights = true, strategy.heuristic = MIS_POWER;
        strategy.uses_normals =
            sampling->lists[LIGHT_sky].count || sampling->lists[LIGHT_polygon].tree.nodes ||
            sampling->lists[LIGHT_sphere].tree.nodes || sampling->lists[LIGHT_point].tree.nodes;
        strategy.compensates_sky = strategy.boosts_roulette = true;
        break;
    case ESTIMATOR_MIS:
        samples_lights = true, strategy.heuristic = MIS_BALANCE;
        break;
    case ESTIMATOR_LIGHT:
        samples_lights = true, strategy.heuristic = MIS_LIGHT_ONLY;
        strategy.traces_last_ray = false;
        break;
    case ESTIMATOR_UNIFORM:
        strategy.samples_uniformly = true;
        break;
    case ESTIMATOR_PARTICLE:
        strategy.paths_are_delta_only = true;
        break;
    default: /* ESTIMATOR_BSDF */
        break;
    }
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++)
        strategy.samples_light[kind] = samples_lights && sampling->lists[kind].count > 0;
    /* Nothing of an even sky exceeds its mean: the BSDF's own sample is already the best one. */
    if (strategy.compensates_sky && sampling->scene->description.world.environment.texels < 0)
        strategy.samples_light[LIGHT_sky] = false;
    return strategy;
}
