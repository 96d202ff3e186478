/* Paths from the camera. One ray both continues a path and is its BSDF sample of direct light.

   Under the "particle" estimator they follow only sharp bounces, and find only the emitters that
   no particle can show. */
#pragma once

#include "scene/camera_rays.h"
#include "truth/direct_light.h"
#include "truth/filters.h"
#include "truth/survey.h"

/* After a narrow or sharp bounce only the path itself can find a light, so roulette is kinder to
   it, by up to this factor. A small, bright light would else give even brighter fireflies. */
#define MOST_HOPE 8

/* One batch of one pixel. */
typedef struct {
    uint32_t key;
    float x, y; /* The pixel's centre, from the image's. */
    int32_t samples;
} Slot;

typedef struct {
    Walk walk;
    const Foci *foci;
    Slot *slots;
    Tally *tallies;
    Survey *survey; /* Or this, in place of `tallies`. */
    int32_t slot_count, next_slot, next_sample;
    Limbs watch;
} PathTracer;

INLINE void deposit(PathTracer *tracer, Walker *walker, Rgb light, Mask active) {
    Rgb value = mul(walker->beta, light);
    active &= is_nonzero(value);
    if (tracer->survey) {
        note_light(tracer->survey, walker, total(value), active);
        return;
    }
    walker->state |= active & (depth_of(walker) > DEEP / 2) & WALK_LIT_LATE;
    Limbs watch = tracer->watch;
    FOR_ACTIVE (lane, sound_lanes(&tracer->walk, walker, value, active)) {
        Tally part;
        tally_of(value.x[lane], value.y[lane], value.z[lane], &part);
        tally_add(&tracer->tallies[walker->slot[lane]], &part, &watch);
    }
    tracer->watch = watch;
}

/* Marks the pixels whose path is about to spread at a point that out-of-reach light may fall on. */
INLINE void mark_missing_light(PathTracer *tracer, const Walker *walker, Mask spreads) {
    const Recipe *recipe = tracer->walk.recipe;
    if (!recipe->missing_bounces || tracer->survey) return;
    spreads &= depth_of(walker) <= recipe->max_bounces - recipe->missing_bounces;
    if (recipe->missing_only_in_mirrors) spreads &= has(walker->state, WALK_BEGAN_SHARP);
    FOR_ACTIVE (lane, spreads)
        tracer->tallies[walker->slot[lane]].low[TALLY_MISSING_LIGHT] = 1;
}

static bool launch_paths(Walk *walk) {
    PathTracer *tracer = (PathTracer *)walk;
    const Recipe *recipe = walk->recipe;
    if (tracer->next_slot == tracer->slot_count) return false;
    /* A slot's samples are consecutive. Lanes that no slot fills keep valid numbers. */
    Int slot = integer(tracer->next_slot), sample = {0};
    int filled = 0;
    while (filled < LANES && tracer->next_slot < tracer->slot_count) {
        int left = tracer->slots[tracer->next_slot].samples - tracer->next_sample;
        Mask rest = lane_numbers() >= filled;
        slot = pick_int(rest, integer(tracer->next_slot), slot);
        sample = pick_int(rest, lane_numbers() + (tracer->next_sample - filled), sample);
        tracer->next_sample = left > LANES - filled ? tracer->next_sample + LANES - filled : 0;
        tracer->next_slot += !tracer->next_sample;
        filled += left;
    }

    const int32_t *words = (const int32_t *)tracer->slots;
    Stream stream = {(Uint)gather_int(words, 4 * slot), reverse_bits((Uint)sample), {0}};
    Vec2 offset = sample_filter(recipe->filter, draw_2d(walk->sampler, reserve(&stream)));
    Vec2 at = {(Real)gather_int(words + 1, 4 * slot) + offset.x,
               (Real)gather_int(words + 2, 4 * slot) + offset.y};
    Real crowding = to_real(gather_int(words + 3, 4 * slot)) / (float)recipe->batch;
    if (tracer->survey) slot = slot * recipe->batch + sample;
    Vec3 lens = grey(real(0));
    if (recipe->camera.focusing > 0) lens = sample_disc(draw_2d(walk->sampler, reserve(&stream)));
    Real stride;
    Ray ray = camera_ray(&recipe->camera, at, lens, &stride);
    Flight flight = {{grey(1 / crowding), crowding, stream, slot, {0}},
                     ray.origin,
                     ray.direction,
                     real(0),
                     {{0}},
                     {0}};
    queue_push(&walk->flights, &flight, FIELDS_OF(Flight), lane_numbers() < filled);
    return true;
}

/* Adds the medium's direct light and queues the flights that turn in it. Returns those. */
static Mask scatter_in_medium(PathTracer *tracer, Flight *flight, Stretch inside,
                              Mask may_scatter) {
    Walk *walk = &tracer->walk;
    if (scatters_light(&walk->scene->description.world.medium)) {
        may_scatter &= inside.leave > inside.enter;
        mark_missing_light(tracer, &flight->walker, may_scatter);
        if (walk->recipe->estimator == ESTIMATOR_PARTICLE) may_scatter = mask_of(false);
        deposit(tracer, &flight->walker, sample_lights_in_medium(walk, flight, inside, may_scatter),
                may_scatter);
    }
    Flight turned;
    Real weight;
    Mask scatters = cross_medium(walk, flight, inside, may_scatter, &turned, &weight);
    if (any(scatters)) bounce(walk, &turned, grey(weight), real(1), mask_of(false), scatters);
    return scatters;
}

INLINE Mask may_branch(const Walker *walker) {
    return depth_of(walker) < BRANCHING_DEPTH;
}

/* A fork keeps the dimension that decided it, and draws its branch from the same numbers. */
INLINE void queue_forks(PathTracer *tracer, Flight *flight, const Site *site, Int kinds,
                        Mask active) {
    Walk *walk = &tracer->walk;
    active &= may_branch(&flight->walker) &
              (draw_1d(walk->sampler, flight->walker.stream) < tracer->foci->chance);
    queue_vertices(walk, MATERIAL_KIND_COUNT, flight, site, kinds, active);
    reserve(&flight->walker.stream);
}

static void fly_paths(Walk *walk) {
    PathTracer *tracer = (PathTracer *)walk;
    const Scene *scene = walk->scene;
    const Camera *camera = &walk->recipe->camera;
    const World *world = &scene->description.world;
    Flight flight;
    Mask active = queue_pop(&walk->flights, &flight, FIELDS_OF(Flight));
    if (tracer->survey) note_rays(tracer->survey, &flight.walker, active);
    Mask from_camera = depth_of(&flight.walker) == 0;
    Ray ray = {flight.origin, flight.direction, flight.near, real(FAR)};
    if (camera->far < FAR)
        ray.far = pick(from_camera, far_plane_distance(camera, ray.direction), ray.far);
    Hit hit;
    int32_t unseen = unseen_by_camera(scene, camera->cull_back_faces);
    trace(scene, &ray, active, 0, from_camera & (unseen | TRACE_CAREFULLY), &hit);
    Site site = site_of(&ray, &hit);
    if (has_volumes(scene))
        flight.walker.beta =
            mul(flight.walker.beta, volume_transmittance(scene, ray, hit.distance, active));

    /* The light at the ray's end counts in full, whether or not the path turns before it. */
    Mask emitting = hit.facet.emitter >= 0, escaped = active & ~hit.found;
    if (!world->environment.present && !scene->description.sun_count) escaped = mask_of(false);
    if (any(emitting | escaped)) {
        Rgb light = grey(real(0));
        if (any(emitting)) light = light_from_hit(walk, &ray, &hit, &site, &flight, emitting);
        if (any(escaped))
            light = pick3(escaped,
                          light_from_afar(walk, ray.direction, flight.density, from_camera), light);
        if (world->medium.present)
            light = mul(light, medium_transmittance(&world->medium, &ray, hit.distance));
        deposit(tracer, &flight.walker, light, emitting | escaped);
    }

    if (scene->kinds & (1U << MATERIAL_unlit)) {
        Mask unlit = hit.found & from_camera & (hit.facet.kind == MATERIAL_unlit);
        Rgb light = unlit_radiance(scene, &site, unlit);
        if (world->medium.present)
            light = mul(light, medium_transmittance(&world->medium, &ray, hit.distance));
        deposit(tracer, &flight.walker, light, unlit);
    }

    Mask found = hit.found;
    Mask may_scatter = active & (depth_of(&flight.walker) < walk->recipe->max_bounces) &
                       ~has(flight.walker.state, WALK_GHOST);
    if (world->medium.present) {
        found &= ~scatter_in_medium(
            tracer, &flight, stretch_in_medium(&world->medium, &ray, hit.distance), may_scatter);
        found &= is_nonzero(flight.walker.beta);
    }
    if (has_passable_surfaces(scene))
        found = pass_or_meet(walk, &flight, &hit, &site, found, flight.density > 0);
    found &= may_scatter;
    if (tracer->foci->count) queue_forks(tracer, &flight, &site, hit.facet.kind, found);
    queue_vertices(walk, 0, &flight, &site, hit.facet.kind, found);
}

/* Whether a path that has spent its last bounce, and spread, can still add light. */
INLINE bool last_ray_counts(const Walk *walk) {
    const Description *d = &walk->scene->description;
    bool hittable = d->world.environment.present ||
                    (walk->scene->flags & (SHAPE_EMITS_FRONT | SHAPE_EMITS_BACK));
    for (int32_t i = 0; !hittable && i < d->sun_count; i++)
        hittable = d->suns[i].drop > 0;
    return hittable && walk->recipe->estimator != ESTIMATOR_LIGHT;
}

/* Sends on a path or a branch, whose `density` and `weight` are still those of the BSDF alone.

   Where the foci send more rays, each weighs less and finds more light. So roulette ignores the
   gain for this flight, and sees only its root from then on. */
INLINE void send_on(PathTracer *tracer, const FociView *foci, Flight *flight, Rgb weight,
                    Mask active) {
    Mask sharp = flight->density == 0;
    Real gain = focal_gain(foci, flight->direction, flight->density);
    Real hope = is_plain(&tracer->walk)
                    ? real(1)
                    : pick(sharp, real(MOST_HOPE), clamp(0.5F * flight->density, 1, MOST_HOPE));
    if (tracer->survey)
        note_steps(tracer->survey, flight, gain, active & ~sharp & may_branch(&flight->walker));
    if (any(foci->active)) {
        Real root = square_root(gain);
        flight->density *= gain, flight->walker.worth *= root, hope *= root;
        weight = scale(weight, 1 / gain);
    }
    bounce(&tracer->walk, flight, weight, hope, sharp, active);
}

INLINE void branch_paths_of_kind(Walk *walk, int kind) {
    PathTracer *tracer = (PathTracer *)walk;
    Vertex vertex;
    Shading shading;
    Bsdf bsdf;
    Mask active =
        take_vertices(walk, MATERIAL_KIND_COUNT + kind, kind, false, &vertex, &shading, &bsdf);
    FociView foci;
    view_foci(tracer->foci, vertex.site.position, active, &foci);

    Flight flight = {vertex.walker, .outlook = outlook_of(walk, &bsdf)};
    Stream at = vertex.walker.stream, *own = &flight.walker.stream;
    *own = (Stream){next_seed(mix(at.key) + at.dimension), at.sample, {0}};
    flight.direction = sample_foci(&foci, draw_2d(walk->sampler, at));
    flight.origin = lifted(&vertex.site, dot(flight.direction, vertex.site.normal) < 0);
    Rgb value = evaluate_bsdf(&bsdf, flight.direction, &flight.density);
    active &=
        draw_1d(walk->sampler, reserve(own)) < flight.density * keeping_per_density(flight.density);
    send_on(tracer, &foci, &flight, scale(value, 1 / flight.density), active);
}

INLINE void scatter_paths_of_kind(Walk *walk, int kind) {
    PathTracer *tracer = (PathTracer *)walk;
    const Recipe *recipe = walk->recipe;
    Vertex vertex;
    Shading shading;
    Bsdf bsdf;
    Mask active = take_vertices(walk, kind, kind, false, &vertex, &shading, &bsdf);
    bsdf.uniform = turns_uniformly(walk, &vertex.walker);
    mark_missing_light(tracer, &vertex.walker, bsdf.spread > 0);
    if (recipe->estimator == ESTIMATOR_PARTICLE) drop_spread_part(&bsdf, mask_of(true));

    Outlook outlook = outlook_of(walk, &bsdf);
    if (kind != MATERIAL_diffuse && tracer->survey)
        note_images(walk, tracer->survey, &vertex, &bsdf, outlook, active);
    FociView foci;
    view_foci(tracer->foci, vertex.site.position,
              mask_of(tracer->foci->count > 0) & active & (bsdf.spread > 0) &
                  may_branch(&vertex.walker),
              &foci);
    deposit(tracer, &vertex.walker, sample_lights_at_vertex(walk, &vertex, &bsdf, outlook, &foci),
            active);

    Mask last = depth_of(&vertex.walker) + 1 == recipe->max_bounces;
    if (any(last) && !last_ray_counts(walk)) drop_spread_part(&bsdf, last);
    if (!any(bsdf.total > 0)) return;
    Flight flight;
    BsdfSample sample = leave_vertex(walk, &vertex, &bsdf, &flight);
    flight.density = sample.density, flight.outlook = outlook;
    send_on(tracer, &foci, &flight, sample.weight, active);
}

/* The commonest kinds get copies of the stage from which the compiler strips all other lobes. */
static void scatter_diffuse_paths(Walk *walk) {
    scatter_paths_of_kind(walk, MATERIAL_diffuse);
}

static __attribute__((noinline)) void scatter_metallic_roughness_paths(Walk *walk) {
    scatter_paths_of_kind(walk, MATERIAL_metallic_roughness);
}

static __attribute__((noinline)) void branch_paths(Walk *walk, int kind) {
    if (kind == MATERIAL_diffuse)
        branch_paths_of_kind(walk, MATERIAL_diffuse);
    else
        branch_paths_of_kind(walk, kind);
}

static void scatter_paths(Walk *walk, int queue) {
    if (queue == MATERIAL_diffuse)
        scatter_diffuse_paths(walk);
    else if (queue == MATERIAL_metallic_roughness)
        scatter_metallic_roughness_paths(walk);
    else if (queue < MATERIAL_KIND_COUNT)
        scatter_paths_of_kind(walk, queue);
    else
        branch_paths(walk, queue - MATERIAL_KIND_COUNT);
}

static void run_paths(PathTracer *tracer) {
    run_walks(&tracer->walk, (Stages){launch_paths, fly_paths, scatter_paths});
}
