/* Photons for meters at points. No particle lands on a point, and it may lie far from any surface.
   So each point keeps the particles that fly nearest to it, as photons at their closest approach.
   gtlab/truth/guiding/catching.py turns those into a density.

   Where particles start sparsely, each carries more. So a miss is measured by its square over the
   particle's starting power, and no photon outweighs the others that are kept. This is our own. */
#pragma once

#include <float.h>

#include "truth/photons/tracing.h"

/* A flight may end on the surface that holds the point, before its closest approach. It still
   counts if it falls short by no more than this many times its miss, which allows for 76°. */
#define SHORTFALL 4

typedef struct {
    PhotonTracer tracer;
    Photon *slots;     /* `each` for every point. */
    int32_t *farthest; /* For each point, the slot that a nearer photon replaces. */
    float *limits;     /* And that slot's `miss`. */
    int32_t each, count;
} Catcher;

/* Puts `photon` in place of the point's farthest one. */
static void keep_photon(Catcher *own, int32_t point, const Photon *photon) {
    Photon *slots = own->slots + (size_t)point * own->each;
    int32_t farthest = 0;
    slots[own->farthest[point]] = *photon;
    for (int32_t i = 1; i < own->each; i++)
        farthest = slots[i].miss > slots[farthest].miss ? i : farthest;
    own->farthest[point] = farthest, own->limits[point] = slots[farthest].miss;
}

/* `along` is where the flights pass the point. */
static void catch_at(Catcher *own, int32_t point, const PathRay *ray, Real along, Real miss,
                     Mask active) {
    Wavefront *front = &own->tracer.tracer.front;
    const MeterPoint *meter = &front->scene->points[point];
    Vec3 position = madd3(ray->direction, along, ray->origin), back = negate(ray->direction);
    Real reach = at_least(along, TINY);
    PackedContext context =
        front->strategy.uses_normals ? pack_context(vec3(meter->normal)) : integer(CONTEXT_NONE);
    Source source = first_source(front, &ray->path, position, back, reach, context, active);
    Rgb power = scale(ray->path.beta, range_window(ray->inverse_range, reach));
    if (front->scene->has_media) {
        Ray line = {ray->origin, ray->direction, ray->near, reach};
        power = mul(power, estimate_media_transmittance(front, &ray->path, &line, reach, active));
    }
    Real hits = hits_of(&front->strategy, &source);
    FOR_ACTIVE (lane, active) {
        if (!(miss[lane] < own->limits[point])) continue;
        Photon photon;
        PhotonStore room = {&photon, .capacity = 1};
        PhotonTracer *maker = &own->tracer;
        PhotonStore *landings = maker->store;
        maker->store = &room;
        add_photon(maker, &ray->path, power, lane);
        maker->store = landings;
        store_lane(position, lane, photon.position);
        store_lane(back, lane, photon.back);
        photon.reach = reach[lane];
        const Trail *trail = &maker->trails[ray->path.sink_index[lane]];
        photon.unfolded = trail->unfolded + reach[lane], photon.last_peak = trail->last_peak;
        photon.meter = point + 1, photon.miss = miss[lane];
        if (!photon.depth) {
            photon.strength = source.strength[lane];
            photon.light_pdf = source.light_pdf[lane], photon.hits = hits[lane];
        }
        keep_photon(own, point, &photon);
    }
}

static void catch_flights(ParticleTracer *tracer, const PathRay *ray, Real far, Mask active) {
    Catcher *own = (Catcher *)tracer;
    const PathState *path = &ray->path;
    /* A distant light also shines on what lies before the plane from which its particles start. */
    Mask is_from_afar = (depth_of(path) == 0) & (ray->near == 0) &
                        (kind_of_light(path->lineage.light) >= LIGHT_sun);
    Real start_power = real(1);
    FOR_ACTIVE (lane, active)
        start_power[lane] = own->tracer.trails[path->sink_index[lane]].start_power;
    const Real per_power = 1 / at_least(start_power, TINY);
    for (int32_t point = 0; point < own->count; point++) {
        const MeterPoint *meter = &tracer->front.scene->points[point];
        Vec3 offset = sub(vec3(meter->position), ray->origin);
        Real along = dot(offset, ray->direction);
        Vec3 aside = madd3(ray->direction, -along, offset);
        Real distance2 = dot(aside, aside), miss = distance2 * per_power;
        Mask caught = active & (miss < own->limits[point]);
        if (!any(caught)) continue;
        caught &= (is_from_afar | (along > ray->near)) &
                  (along < madd(square_root(distance2), real(SHORTFALL), far)) &
                  (dot(ray->direction, vec3(meter->normal)) <= 0);
        if (any(caught)) catch_at(own, point, ray, along, miss, caught);
    }
}

/* As `trace_photons`, but the store is shared out evenly among the points. A slot that stays empty
   has no `meter`. */
static Outcome catch_photons(const Sampling *sampling, const Recipe *recipe,
                             const ParticleWork *work, PhotonStore *store, const int32_t *cancel) {
    const Sensor *sensor = &sampling->scene->sensor;
    const int32_t count = sensor->kind == SENSOR_POINTS ? sensor->width : sensor->height;
    PhotonStore no_landings = {.emitted = store->emitted};
    Catcher own = {
        {{.sink = {FOR_PHOTONS, 1, .on_launch = start_trails, .on_landing = leave_photons,
                   .on_flight = catch_flights, .on_bounce = follow_bounces, .needs_lineage = true}},
         &no_landings,
         malloc((size_t)work->count * sizeof(Trail))},
        store->photons,
        calloc((size_t)count, sizeof(int32_t)),
        malloc((size_t)count * sizeof(float)),
        (int32_t)(store->capacity / count),
        count};
    Outcome outcome = {.status = STATUS_OUT_OF_MEMORY};
    if (own.tracer.trails && own.farthest && own.limits && own.each) {
        store->count = (int64_t)count * own.each;
        for (int64_t i = 0; i < store->count; i++)
            own.slots[i] = (Photon){.miss = FLT_MAX}, own.limits[i / own.each] = FLT_MAX;
        outcome = run_particles(&own.tracer.tracer, sampling, recipe, work, cancel);
    }
    free(own.tracer.trails);
    free(own.farthest);
    free(own.limits);
    return ignoring_bad_samples(outcome.status);
}
