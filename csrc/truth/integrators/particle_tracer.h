/* Light tracing: particles from the lights, each of whose non-delta bounces is connected to the
   camera. docs/theory.md, equation 14. */
#pragma once

#include "truth/integrators/medium_step.h"
#include "truth/integrators/to_camera.h"
#include "truth/integrators/transparency.h"

INLINE Mask needs_delta_bounce(const Wavefront *front, const PathState *path) {
    return mask_of(front->strategy.particles_start_delta) & (depth_of(path) == 0);
}

INLINE Mask has_bounce_after_this(const Wavefront *front, const PathState *path) {
    return depth_of(path) + 1 < front->recipe->max_bounces;
}

/* Queues the particles that turn in the medium, and returns their lanes. */
static Mask turn_in_medium(ParticleTracer *tracer, const Medium *medium, PathRay *ray,
                           Segment segment, Mask active) {
    Wavefront *front = &tracer->front;
    active &= ~needs_delta_bounce(front, &ray->path) & ~follows_route(&ray->path) &
              (segment.leave > segment.enter);
    if (scatters_light(medium) && tracer->sink.add_light)
        connect_medium(tracer, medium, ray, segment, active);
    Collision in_grid;
    if (is_grid(medium)) in_grid = collide_in_grid(front, medium, ray, segment, active);
    PathRay turned;
    Real weight;
    Mask scatters =
        step_through_medium(front, medium, ray, segment, &in_grid, active, &turned, &weight);
    if (!any(scatters)) return scatters;
    Real distance = length(sub(turned.origin, ray->origin));
    weight *= range_window(ray->inverse_range, distance);
    Vec3 back = negate(ray->direction);
    Source source = first_source(front, &turned.path, turned.origin, back, distance,
                                 integer(CONTEXT_NONE), scatters);
    if (tracer->sink.on_landing)
        tracer->sink.on_landing(
            tracer,
            &(Landing){&turned.path, &source, turned.origin, back, integer(-1), scatters, {0}},
            scatters);
    turned.path.lineage.brightness =
        brightness_after(front, &turned.path, &source, least_peak(turned.pdf), mask_of(false));
    turned.inverse_range = real(0);
    bounce(front, &turned, grey(weight), real(1), mask_of(false),
           scatters & has_bounce_after_this(front, &turned.path));
    return scatters;
}

/* Where a hidden face lies on others, as a lamp may in its ceiling, light meets the hidden one and
   the camera sees the rest. A copy of the particle meets that sheet again, as the camera would. */
static void light_what_is_seen(Wavefront *front, const PathRay *ray, const Encounter *end,
                               Mask found) {
    PathRay copy = *ray;
    copy.path.flags |= PATH_ONLY_SEEN;
    push_rays(front, &copy,
              found & has(end->surface.flags, SHAPE_HIDDEN) &
                  has(end->surface.flags, SHAPE_TOUCHES) & ~has(ray->path.flags, PATH_ONLY_SEEN) &
                  ((ray->path.place & (PLACE_SHEET - 1)) == 0));
}

static void scatter_particles(Wavefront *front, int kind);

/* A copy of the particle meets a lightmap's meter, whatever its shape does to the particle itself.
   That happens at once, while a sink still knows where the particle came from. */
static __attribute__((noinline)) void light_texels(Wavefront *front, PathRay copy, const Ray *line,
                                                   const Encounter *end, Mask found) {
    SurfacePoint surface;
    found = meets_texels(front->scene, line, copy.path.place, end, found, &surface);
    if (!any(found)) return;
    copy.path.flags |= PATH_ONLY_SEEN, copy.path.lineage.distance = end->hit.distance;
    copy.path.beta = scale(copy.path.beta, range_window(copy.inverse_range, end->hit.distance));
    push_vertices(front, 0, &copy, &surface, integer(MATERIAL_meter), found);
    scatter_particles(front, MATERIAL_meter);
}

/* A hit is only as exact as its ray's origin. So a particle that comes from the rim of a vast scene
   stops short of it, and starts again. A lamp's cannot, where its distance is still needed. */
INLINE Mask stop_short(const Wavefront *front, const PathRay *ray, Hit *hit) {
    Real shorter = hit->distance * (1 - 0x1p-12F);
    Vec3 point = madd3(ray->direction, shorter, ray->origin);
    Mask is_far = hit->found & (depth_of(&ray->path) == 0) & (shorter > ray->near) &
                  (total(absolute3(ray->origin)) > 256 * total(absolute3(point))) &
                  (ray->inverse_range == 0) & ~has(ray->path.place, PLACE_IN_STACK);
    if (front->strategy.has_lineage) is_far &= kind_of_light(ray->path.lineage.light) >= LIGHT_sun;
    hit->distance = select_real(is_far, shorter, hit->distance);
    return is_far;
}

static void intersect_particles(Wavefront *front) {
    const Scene *scene = front->scene;
    PathRay ray;
    Mask active = pop_rays(front, &ray);
    Ray line = {ray.origin, ray.direction, ray.near, real(FAR)};
    Encounter end;
    Mask only_seen = has(ray.path.flags, PATH_ONLY_SEEN);
    find_surface(scene, &front->interiors, &line, ray.path.place, active, 0,
                 SHAPE_ADDED | (only_seen & SHEET_AS_SEEN), &end);
    Mask found = end.hit.found, counts = ~only_seen & ~needs_delta_bounce(front, &ray.path);
    Mask restarts = stop_short(front, &ray, &end.hit);
    found &= ~restarts;
    ParticleTracer *tracer = (ParticleTracer *)front;
    if (tracer->sink.on_flight) {
        PathRay copy = ray;
        tracer->sink.on_flight(tracer, &copy, end.hit.distance, active & counts);
    }
    for (RayMedia in = media_of(scene, &front->interiors, ray.path.place,
                                active & ~only_seen & mask_of(scene->has_media));
         next_medium(&in);) {
        PathRay copy = ray;
        Segment segment = segment_in_medium(in.medium, &line, end.hit.distance, in.lanes);
        Mask turns = turn_in_medium(tracer, in.medium, &copy, segment, in.lanes);
        found &= ~turns, restarts &= ~turns;
        keep_step(&ray, &copy, in.lanes);
    }
    if (any(restarts)) {
        PathRay nearer = ray;
        nearer.origin = madd3(ray.direction, end.hit.distance, ray.origin), nearer.near = real(0);
        push_rays(front, &nearer, restarts);
    }
    if (scene->sensor.kind == SENSOR_TEXELS) light_texels(front, ray, &line, &end, found & counts);
    if (scene->flags & SHAPE_HIDDEN) {
        light_what_is_seen(front, &ray, &end, found);
        /* Such a copy gets no farther than its sheet. */
        end.next.near = select_real(only_seen, ray.near, end.next.near);
        end.next.place &= ~(only_seen & (end.next.place == end.beyond.place));
    }
    meet_components(front, &ray, &end, found);
    if (has_passable_surfaces(scene)) {
        Mask may_pass_unshadowed = (depth_of(&ray.path) == 0) & counts;
        found = pass_or_meet(front, &ray, &line, &end, found, may_pass_unshadowed);
    }
    ray.path.beta = scale(ray.path.beta, range_window(ray.inverse_range, end.hit.distance));
    ray.path.lineage.distance = end.hit.distance;
    push_vertices(front, 0, &ray, &end.surface, end.hit.facet.kind,
                  found & is_nonzero(ray.path.beta));
}

/* A pilot that lists routes takes faint turns far more often than light does, and plays no roulette
   until they are very faint. Returns the boost for that. */
static Real favour_faint_turns(Bsdf *bsdf) {
    bsdf->mirror = square_root(bsdf->mirror), bsdf->refraction = square_root(bsdf->refraction);
    bsdf->total = delta_weight(bsdf) + bsdf->non_delta;
    return real(1e9F);
}

static void scatter_particles(Wavefront *front, int kind) {
    ParticleTracer *tracer = (ParticleTracer *)front;
    PathVertex vertex;
    Shading shading;
    Bsdf bsdf;
    Mask active = take_vertices(front, kind, kind, true, &vertex, &shading, &bsdf);
    const SurfacePoint *surface = &vertex.surface;
    Source source = first_source(front, &vertex.path, surface->position, vertex.wo,
                                 vertex.path.lineage.distance, context_of(front, &bsdf), active);
    Mask routed = active & follows_route(&vertex.path);
    Int rest = {0};
    if (any(routed)) rest = keep_to_routes(front, &front->chains.camera, &vertex, &bsdf, routed);
    /* A camera path may meet another component of a mix there. */
    Mask scatters = (bsdf.non_delta > 0) | (whole_material(&shading.material) != surface->material);
    if (front->scene->sensor.kind == SENSOR_TEXELS && kind != MATERIAL_meter)
        scatters &= surface->shape != front->scene->sensor.shape; /* Its meter has the photon. */
    if (tracer->sink.on_landing)
        tracer->sink.on_landing(tracer,
                                &(Landing){&vertex.path, &source, surface->position, vertex.wo,
                                           surface->shape, scatters, has_delta_part(&bsdf)},
                                active);
    remove_non_delta_part(&bsdf, needs_delta_bounce(front, &vertex.path));
    if (tracer->sink.add_light) connect_vertex(tracer, &vertex, &bsdf, &source, active);
    if (tracer->sink.on_vertex) tracer->sink.on_vertex(tracer, &vertex, &bsdf, &source, active);

    if (front->recipe->caustics_only == CAUSTICS_UNTIL_THEY_LAND)
        remove_non_delta_part(&bsdf, mask_of(true));
    active &= bsdf.total > 0;
    if (!any(active)) return;
    Real rr_boost = tracer->work->chains.lights.room ? favour_faint_turns(&bsdf) : real(1);
    PathRay ray;
    BsdfSample sample = leave_vertex(front, &vertex, &bsdf, &ray);
    if (any(rest < 0) && tracer->sink.add_light)
        end_at_camera(tracer, &vertex, &bsdf, &sample, active & (rest < 0));
    active &= (rest >= 0) & ~has(vertex.path.flags, PATH_ONLY_SEEN);
    /* A mirror shows the surface that casts no shadow, and not the light behind it. */
    active &= ~(sample.is_delta & has(vertex.path.flags, PATH_SHADOWLESS));
    if (front->strategy.has_lineage) {
        Real peak = peak_of(&bsdf, scale(sample.weight, sample.pdf), sample.direction);
        ray.path.lineage.brightness =
            brightness_after(front, &vertex.path, &source, peak, sample.is_delta);
        ray.path.lineage.route = rest | extend_routes(&front->chains.planes, &front->chains.lights,
                                                      &vertex, &bsdf, &sample, active & ~routed);
        if (tracer->sink.on_bounce)
            tracer->sink.on_bounce(tracer, &vertex, &ray, &sample, peak, active);
    }
    bounce(front, &ray, sample.weight, rr_boost, sample.is_delta,
           active & has_bounce_after_this(front, &vertex.path));
}

/* Traces the work into the sink. The caller has filled in nothing else of `tracer`. */
static Outcome run_particles(ParticleTracer *tracer, const Sampling *sampling, const Recipe *recipe,
                             const ParticleWork *work, const int32_t *cancel) {
    int64_t per_batch = particles_per_batch(recipe);
    Wavefront *front = &tracer->front;
    prepare_particles(tracer, sampling, recipe, work, cancel,
                      per_batch < MAX_SET_SIZE ? (uint32_t)per_batch : MAX_SET_SIZE);
    if (recipe->max_bounces > 0)
        run_stages(front, (Stages){launch_particles, intersect_particles, scatter_particles});
    int64_t failed = work->first + front->failed_index;
    release_particles(tracer);
    return (Outcome){front->status, -1, -1, failed % per_batch,
                     work->first_batch + failed / per_batch};
}
