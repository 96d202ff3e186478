/* Paths from the camera. docs/theory.md derives every weight. One bounce is:

     intersect_paths   1. add the emission at the ray's end, with its MIS weight
                       2. in a medium, sample the lights, and perhaps turn
                       3. at a translucent surface, perhaps pass
     scatter_paths     4. sample the lights, with their MIS weights
                       4'. for light by way of mirrors and glass, send caustic rays, and rays
                           along solved chains
                       5. sample the BSDF, and play roulette
     branch_paths      5'. where the guide proposes it, send one more ray

   The ray of step 5 both continues the path and is its BSDF sample of direct light. */
#pragma once

#include "scene/camera_rays.h"
#include "scene/sensors/meters.h"
#include "truth/integrators/caustic_rays.h"
#include "truth/integrators/direct_light.h"
#include "truth/integrators/light_routes.h"
#include "truth/integrators/medium_step.h"
#include "truth/integrators/path_sinks.h"
#include "truth/integrators/transparency.h"
#include "truth/sampling/filters.h"

static void launch_meters(PathTracer *tracer, PathState *path, Vec2 centre, Vec2 u, Mask active);

static bool launch_paths(Wavefront *front) {
    PathTracer *tracer = (PathTracer *)front;
    const Recipe *recipe = front->recipe;
    if (tracer->next_batch == tracer->batch_count) return false;
    /* A batch's samples are consecutive. Lanes that no batch fills keep valid numbers. */
    Int index = integer(tracer->next_batch), sample = {0};
    int filled = 0;
    while (filled < LANES && tracer->next_batch < tracer->batch_count) {
        int left = tracer->batches[tracer->next_batch].samples - tracer->next_sample;
        Mask rest = lane_numbers() >= filled;
        index = select_int(rest, integer(tracer->next_batch), index);
        sample = select_int(rest, lane_numbers() + (tracer->next_sample - filled), sample);
        tracer->next_sample = left > LANES - filled ? tracer->next_sample + LANES - filled : 0;
        tracer->next_batch += !tracer->next_sample;
        filled += left;
    }

    Stream stream = {(Uint)GATHER(tracer->batches, key, index), reverse_bits((Uint)sample), {0}};
    Vec2 u = draw_2d(front->sampler, reserve(&stream));
    Vec2 centre = {(Real)GATHER(tracer->batches, x, index),
                   (Real)GATHER(tracer->batches, y, index)};
    Vec3 lens = grey(real(0));
    if (recipe->camera.focusing > 0) lens = sample_disc(draw_2d(front->sampler, reserve(&stream)));

    /* The film divides by the recipe's batch size, whatever adaptive sampling gave this pixel. */
    Real sample_share =
        to_real(GATHER(tracer->batches, samples, index)) / (float)recipe->batch_size;
    PathState path = {.lineage.route = integer(FROM_CAMERA),
                      .beta = grey(1 / sample_share),
                      .rr_scale = sample_share,
                      .stream = stream,
                      .sink_index =
                          tracer->sink.numbers_paths ? index * recipe->batch_size + sample : index};
    Mask active = lane_numbers() < filled;
    if (has_meters(front->scene)) {
        PathState copy = path; /* So that `path` can stay in registers. */
        launch_meters(tracer, &copy, centre, u, active);
        return true;
    }
    Vec2 offset = sample_filter(recipe, tracer->sign < 0, u);
    if (tracer->sign != 0) {
        float mass = filter_mass(recipe, tracer->sign < 0);
        path.beta = scale(path.beta, real(mass)), path.rr_scale /= mass;
    }
    Ray line =
        pixel_ray(&recipe->camera, (Vec2){centre.x + offset.x, centre.y + offset.y}, centre, lens);
    path.place = locate(front->scene, &front->interiors, &line, active);
    PathRay ray = {path, line.origin, .direction = line.direction};
    push_rays(front, &ray, active);
    return true;
}

/* Step 1 for a film of parts, a source at a time. `radiance` holds that of the `emitting` lanes. */
static __attribute__((noinline)) void sort_emission(Wavefront *front, PathRay *ray, Rgb radiance,
                                                    Int emitters, Rgb through, Mask emitting,
                                                    Mask escaped) {
    const Description *d = &front->scene->description;
    sort_light(front, &ray->path, mul(radiance, through), emitters, 0, NULL, emitting);
    for (int32_t source = sun_source(d, 0); any(escaped) && source <= sky_source(d); source++)
        sort_light(front, &ray->path, mul(light_from_afar(front, ray, source, escaped), through),
                   integer(source), 0, NULL, escaped);
}

/* Step 1. This light counts in full, dimmed by the transmittance, whether or not step 2 turns the
   path before it gets there. If step 2 `is_taken`, the throughput holds the transmittance. */
INLINE void add_emission(PathTracer *tracer, PathRay *ray, const Ray *line, const Hit *hit,
                         const SurfacePoint *surface, bool is_taken, Mask active) {
    const Scene *scene = tracer->front.scene;
    const World *world = &scene->description.world;
    Mask emitting = active & (hit->facet.emitter >= 0), escaped = active & ~hit->found;
    if (!world->environment.present && !scene->description.sun_count) escaped = mask_of(false);
    Mask unlit = active & hit->found & (depth_of(&ray->path) == 0) &
                 (hit->facet.kind == MATERIAL_unlit) & ~has(surface->flags, SHAPE_ABSENT);
    if (!any(emitting | escaped | unlit)) return;

    Rgb radiance = grey(real(0)), through = grey(real(1));
    if (any(emitting)) radiance = light_from_hit(&tracer->front, ray, line, hit, surface, emitting);
    if (any(escaped) && !tracer->front.sorting)
        radiance =
            select3(escaped, light_from_afar(&tracer->front, ray, ALL_SOURCES, escaped), radiance);
    if (scene->has_media && !is_taken)
        through = estimate_media_transmittance(&tracer->front, &ray->path, line, hit->distance,
                                               emitting | escaped | unlit);
    if (tracer->front.sorting)
        sort_emission(&tracer->front, ray, radiance, hit->facet.emitter, through, emitting,
                      escaped);
    else
        add_light(tracer, &ray->path, mul(radiance, through), emitting | escaped);
    if (!any(unlit)) return;
    radiance = mul(unlit_radiance(scene, surface, unlit), through);
    if (tracer->front.sorting)
        sort_light(&tracer->front, &ray->path, radiance, integer(unlit_source(&scene->description)),
                   0, NULL, unlit);
    else
        add_light(tracer, &ray->path, radiance, unlit);
}

/* Step 1 for the paths that step 2 has let through. It returns their flags. Among grids, this
   spares a path that has scattered a second walk along each ray. */
static __attribute__((noinline)) Int add_emission_after_media(PathTracer *tracer, PathRay ray,
                                                              Ray line, Encounter end,
                                                              Mask active) {
    add_emission(tracer, &ray, &line, &end.hit, &end.surface, true, active);
    return ray.path.flags;
}

/* Step 2. Queues the rays that turn in the medium, and returns their lanes. */
static Mask scatter_in_medium(PathTracer *tracer, const Medium *medium, PathRay *ray,
                              Segment segment, Mask may_scatter) {
    Wavefront *front = &tracer->front;
    if (scatters_light(medium)) {
        may_scatter &= (segment.leave > segment.enter) & ~has(ray->path.flags, PATH_CAUSTIC_ONLY);
        if (tracer->sink.on_non_delta_event)
            tracer->sink.on_non_delta_event(tracer, &ray->path, may_scatter);
        if (front->strategy.paths_are_delta_only) may_scatter = mask_of(false);
    }
    Collision in_grid;
    if (is_grid(medium)) in_grid = collide_in_grid(front, medium, ray, segment, may_scatter);
    if (scatters_light(medium))
        add_light(tracer, &ray->path,
                  sample_lights_in_medium(front, medium, ray, segment, &in_grid, may_scatter),
                  may_scatter);
    PathRay turned;
    Real weight;
    Mask scatters =
        step_through_medium(front, medium, ray, segment, &in_grid, may_scatter, &turned, &weight);
    if (!any(scatters)) return scatters;
    if (front->strategy.has_lineage) {
        if (tracer->sink.on_collision)
            tracer->sink.on_collision(tracer, &turned, medium, ray->direction, scatters);
        if (front->recipe->solves_chains) {
            ScatteringPoint at =
                point_in_medium(&turned.path, medium, turned.origin, ray->direction);
            send_light_routes(front, &at, reserve(&turned.path.stream), scatters);
        }
        Real peak = least_peak(turned.pdf);
        Int flags = flags_after(front, &turned.path, turned.origin, peak);
        turned.path.lineage = lineage_after(front, &turned.path, turned.origin, peak, false);
        turned.path.flags |= flags;
        if (front->sorting) note_first_bounce(front, &turned, NULL, NULL, scatters);
    }
    bounce(front, &turned, grey(weight), real(1), mask_of(false), scatters);
    return scatters;
}

INLINE Mask may_branch(const PathState *path) {
    return (path->flags & (PATH_DEPTH | PATH_CAUSTIC_ONLY)) < BRANCHING_DEPTH;
}

/* A vertex that is queued for a branch keeps the dimension that proposed it, and `guide_sample`
 * reads that again. */
INLINE void propose_branches(PathTracer *tracer, PathRay *ray, const SurfacePoint *surface,
                             Int kinds, Mask active) {
    Wavefront *front = &tracer->front;
    active &= may_branch(&ray->path) &
              (draw_1d(front->sampler, ray->path.stream) < tracer->guide->probability);
    push_vertices(front, FIRST_BRANCH_QUEUE, ray, surface, kinds, active);
    reserve(&ray->path.stream);
}

/* These paths start at their first vertex. A pilot sees all texels as if they were whole. */
static __attribute__((noinline)) void launch_meters(PathTracer *tracer, PathState *path,
                                                    Vec2 centre, Vec2 u, Mask active) {
    Wavefront *front = &tracer->front;
    const Recipe *recipe = front->recipe;
    Meters meters;
    place_meters(front->scene, &front->interiors, recipe->width, recipe->height,
                 truncated(centre.x + (float)recipe->width / 2),
                 truncated(centre.y + (float)recipe->height / 2), u, active, &meters);
    active = meters.found & (meters.weight * tracer->sign >= 0) & (meters.weight != 0) &
             mask_of(recipe->max_bounces > 0);
    path->beta = scale(path->beta, absolute(meters.weight));
    path->rr_scale /= absolute(meters.weight), path->place = meters.place;
    path->lineage.view = tracer->sink.numbers_paths ? meters.area : meters.area * meters.coverage;
    PathRay ray = {*path, .direction = negate(meters.surface.normal)};
    const Int kinds = integer(MATERIAL_meter);
    if (tracer->guide->count) propose_branches(tracer, &ray, &meters.surface, kinds, active);
    push_vertices(front, 0, &ray, &meters.surface, kinds, active);
}

static void intersect_paths(Wavefront *front) {
    PathTracer *tracer = (PathTracer *)front;
    const Scene *scene = front->scene;
    const Camera *camera = &front->recipe->camera;
    PathRay ray;
    Mask active = pop_rays(front, &ray), from_camera = depth_of(&ray.path) == 0;
    if (tracer->sink.on_ray) tracer->sink.on_ray(tracer, &ray.path, active);

    Ray line = {ray.origin, ray.direction, ray.near, real(FAR)};
    if (camera->far < FAR)
        line.far = select_real(from_camera, far_plane_distance(camera, line.direction), line.far);
    Encounter end;
    int32_t unseen = unseen_by_camera(scene, camera->cull_back_faces);
    find_surface(scene, &front->interiors, &line, ray.path.place, active, 0,
                 from_camera & (unseen | TRACE_CAREFULLY), &end);

    Mask waits = mask_of(scene->has_grids) & active & has(ray.path.flags, PATH_SCATTERED);
    add_emission(tracer, &ray, &line, &end.hit, &end.surface, false, active & ~waits);

    Mask found = end.hit.found;
    Mask may_scatter = active & (depth_of(&ray.path) < front->recipe->max_bounces) &
                       ~has(ray.path.flags, PATH_SHADOWLESS);
    if (scene->has_media) {
        for (RayMedia in = media_of(scene, &front->interiors, ray.path.place, active);
             next_medium(&in);) {
            PathRay copy = ray;
            Segment segment = segment_in_medium(in.medium, &line, end.hit.distance, in.lanes);
            Mask turns =
                scatter_in_medium(tracer, in.medium, &copy, segment, may_scatter & in.lanes);
            found &= ~turns, waits &= ~turns;
            keep_step(&ray, &copy, in.lanes);
        }
        if (any(waits)) ray.path.flags = add_emission_after_media(tracer, ray, line, end, waits);
        found &= is_nonzero(ray.path.beta);
    }
    meet_components(front, &ray, &end, found);
    if (has_passable_surfaces(scene))
        found = pass_or_meet(front, &ray, &line, &end, found, has(ray.path.flags, PATH_NON_DELTA));

    found &= may_scatter;
    if (front->strategy.has_lineage) {
        found &= ~has(ray.path.flags, PATH_CAUSTIC_ONLY) | (end.hit.facet.kind != MATERIAL_diffuse);
        ray.path.lineage.joining *= square(at_most(end.hit.distance, 1e9F));
    }
    if (tracer->guide->count)
        propose_branches(tracer, &ray, &end.surface, end.hit.facet.kind, found);
    push_vertices(front, 0, &ray, &end.surface, end.hit.facet.kind, found);
}

/* Sends on a BSDF sample or a branch, given the `weight` and pdf that it has for the BSDF alone.
   Dividing by the sample ratio makes that f |cos| / (sample_ratio × pdf_bsdf) for both. */
INLINE void send_on(PathTracer *tracer, const VertexGuide *guide, PathRay *ray, Rgb weight,
                    Real pdf_bsdf, Mask is_delta, Mask active) {
    Real sample_ratio = guide_sample_ratio(guide, ray->direction, pdf_bsdf);
    Real rr_boost = rr_boost_after(&tracer->front.strategy, is_delta, pdf_bsdf);
    if (tracer->sink.on_bounce)
        tracer->sink.on_bounce(tracer, ray, pdf_bsdf, sample_ratio,
                               active & (pdf_bsdf != 0) & may_branch(&ray->path));
    ray->pdf = pdf_bsdf;
    if (any(guide->active)) {
        ray->pdf *= sample_ratio;
        weight = scale(weight, 1 / sample_ratio);
        /* Such a ray weighs less, and finds more light. So roulette overlooks the ratio at this
           bounce, and sees only its root from then on. */
        Real root = square_root(sample_ratio);
        ray->path.rr_scale *= root, rr_boost *= root;
    }
    bounce(&tracer->front, ray, weight, rr_boost, is_delta, active);
}

/* Adds the light of the rays whose `sample` was the last turn of their routes. */
static __attribute__((noinline)) void end_routes(PathTracer *tracer, PathRay ray,
                                                 const BsdfSample *sample, Mask active) {
    Int light = -1 - ray.path.lineage.route;
    ray.path.beta = mul(ray.path.beta, sample->weight), ray.path.flags += 1;
    for (int kind = LIGHT_point; kind <= LIGHT_sun; kind++) {
        Mask alike = active & (kind_of_light(light) == kind) & is_nonzero(sample->weight);
        if (any(alike))
            add_light_of(tracer, &ray.path,
                         light_at_end_of_route(&tracer->front, &ray, kind, alike), light, alike);
    }
}

/* Steps 4 and 5. */
INLINE void scatter_paths_of_kind(Wavefront *front, int kind, bool has_lineage) {
    PathTracer *tracer = (PathTracer *)front;
    PathVertex vertex;
    Shading shading;
    Bsdf bsdf;
    Mask active = take_vertices(front, kind, kind, false, &vertex, &shading, &bsdf);
    bsdf.uniform = turns_uniformly(front, &vertex.path);
    if (has_lineage) remove_non_delta_part(&bsdf, has(vertex.path.flags, PATH_CAUSTIC_ONLY));
    Mask routed = mask_of(has_lineage) & active & follows_route(&vertex.path);
    Int rest = {0};
    if (any(routed)) rest = keep_to_routes(front, &front->chains.lights, &vertex, &bsdf, routed);
    if (has_lineage && tracer->sink.on_vertex)
        tracer->sink.on_vertex(tracer, &vertex, &bsdf, active);
    if (tracer->sink.on_non_delta_event)
        tracer->sink.on_non_delta_event(tracer, &vertex.path, bsdf.non_delta > 0);
    if (front->strategy.paths_are_delta_only) remove_non_delta_part(&bsdf, mask_of(true));

    PackedContext context =
        in_region(&front->lights, vertex.surface.position, context_of(front, &bsdf));
    if (kind != MATERIAL_diffuse && tracer->sink.on_glossy_vertex)
        tracer->sink.on_glossy_vertex(tracer, &vertex, &bsdf, context, active);
    VertexGuide guide;
    Mask guided = mask_of(tracer->guide->count > 0) & active & (bsdf.non_delta > 0) &
                  may_branch(&vertex.path);
    guide_at(tracer->guide, vertex.surface.position, guided, &guide);

    add_light(tracer, &vertex.path,
              sample_lights_at_vertex(front, &vertex, &bsdf, context, &guide, has_lineage), active);
    CausticLobes lobes;
    if (has_lineage) {
        caustic_lobes_of(front, &tracer->guide->caustics, &vertex, &bsdf, active, &lobes);
        if (tracer->guide->caustics.node_count) send_caustic_rays(front, &vertex, &bsdf, &lobes);
        if (front->recipe->solves_chains) {
            ScatteringPoint at = point_on_surface(&vertex, &bsdf);
            send_light_routes(front, &at, reserve(&vertex.path.stream),
                              active & (bsdf.non_delta > 0));
        }
    }

    Mask last = depth_of(&vertex.path) + 1 == front->recipe->max_bounces;
    if (any(last) && !front->strategy.traces_last_ray) remove_non_delta_part(&bsdf, last);
    if (!any(bsdf.total > 0)) return;
    PathRay ray;
    BsdfSample sample = leave_vertex(front, &vertex, &bsdf, &ray);
    ray.context = context;
    if (has_lineage) {
        note_bounce(front, &vertex, &bsdf, &lobes, sample.weight, sample.pdf, sample.is_delta,
                    &ray);
        ray.path.lineage.route = rest | extend_routes(&front->chains.planes, &front->chains.camera,
                                                      &vertex, &bsdf, &sample, active & ~routed);
        if (any(rest < 0)) end_routes(tracer, ray, &sample, rest < 0);
        active &= rest >= 0;
        if (tracer->sink.on_turn) tracer->sink.on_turn(tracer, &ray.path, &bsdf, &sample, active);
    }
    if (has_lineage && front->sorting) note_first_bounce(front, &ray, &bsdf, &sample, active);
    send_on(tracer, &guide, &ray, sample.weight, sample.pdf, sample.is_delta, active);
}

/* Step 5'. The branch goes on as a path of its own, with new random numbers. */
INLINE void branch_paths_of_kind(Wavefront *front, int kind, bool has_lineage) {
    PathTracer *tracer = (PathTracer *)front;
    PathVertex vertex;
    Shading shading;
    Bsdf bsdf;
    Mask active =
        take_vertices(front, FIRST_BRANCH_QUEUE + kind, kind, false, &vertex, &shading, &bsdf);
    VertexGuide guide;
    guide_at(tracer->guide, vertex.surface.position, active, &guide);

    Stream at = vertex.path.stream;
    Vec3 wi = guide_sample(&guide, draw_2d(front->sampler, at));
    PathRay ray = spawn_ray(&vertex, wi, dot(wi, vertex.surface.normal) < 0);
    ray.context = in_region(&front->lights, vertex.surface.position, context_of(front, &bsdf));
    ray.path.stream = branch_stream(at);
    Real pdf_bsdf;
    Rgb f = evaluate_bsdf(&bsdf, wi, &pdf_bsdf);
    active &= draw_1d(front->sampler, reserve(&ray.path.stream)) < guide_acceptance(pdf_bsdf);
    Rgb weight = scale(f, 1 / pdf_bsdf);
    if (has_lineage) {
        CausticLobes lobes;
        caustic_lobes_of(front, &tracer->guide->caustics, &vertex, &bsdf, active, &lobes);
        note_bounce(front, &vertex, &bsdf, &lobes, weight, pdf_bsdf, mask_of(false), &ray);
        if (front->sorting) note_first_bounce(front, &ray, &bsdf, NULL, active);
    }
    send_on(tracer, &guide, &ray, weight, pdf_bsdf, mask_of(false), active);
}

/* The commonest kinds get copies of the stage from which the compiler strips all other lobes. */
static void scatter_diffuse_paths(Wavefront *front) {
    scatter_paths_of_kind(front, MATERIAL_diffuse, false);
}

static __attribute__((noinline)) void scatter_metallic_roughness_paths(Wavefront *front) {
    scatter_paths_of_kind(front, MATERIAL_metallic_roughness, false);
}

static __attribute__((noinline)) void branch_paths(Wavefront *front, int kind) {
    if (kind == MATERIAL_diffuse)
        branch_paths_of_kind(front, MATERIAL_diffuse, false);
    else
        branch_paths_of_kind(front, kind, false);
}

static __attribute__((noinline)) void scatter_with_lineage(Wavefront *front, int queue) {
    if (queue == MATERIAL_diffuse)
        scatter_paths_of_kind(front, MATERIAL_diffuse, true);
    else if (queue < FIRST_BRANCH_QUEUE)
        scatter_paths_of_kind(front, queue, true);
    else
        branch_paths_of_kind(front, queue - FIRST_BRANCH_QUEUE, true);
}

static void scatter_paths(Wavefront *front, int queue) {
    if (front->strategy.has_lineage)
        scatter_with_lineage(front, queue);
    else if (queue == MATERIAL_diffuse)
        scatter_diffuse_paths(front);
    else if (queue == MATERIAL_metallic_roughness)
        scatter_metallic_roughness_paths(front);
    else if (queue < FIRST_BRANCH_QUEUE)
        scatter_paths_of_kind(front, queue, false);
    else
        branch_paths(front, queue - FIRST_BRANCH_QUEUE);
}

/* Traces every sample of the tracer's `batches`. */
static void run_paths(PathTracer *tracer) {
    tracer->next_batch = tracer->next_sample = 0;
    tracer->front.strategy.has_lineage |= tracer->guide->caustics.node_count > 0;
    tracer->front.chains = tracer->guide->chains, tracer->front.lights = tracer->guide->lights;
    run_stages(&tracer->front, (Stages){launch_paths, intersect_paths, scatter_paths});
    if (tracer->sink.on_end) tracer->sink.on_end(tracer);
}

/* One batch of a run of pixels, row after row, for a pilot. It releases the tracer. */
static Outcome run_pilot_paths(PathTracer *tracer, Purpose purpose, uint64_t round,
                               int32_t first_pixel, int32_t pixel_count) {
    const Recipe *recipe = tracer->front.recipe;
    tracer->batches = malloc((size_t)pixel_count * sizeof(PixelBatch));
    tracer->batch_count = pixel_count;
    if (!tracer->batches) tracer->front.status = STATUS_OUT_OF_MEMORY;
    for (int32_t i = 0; tracer->batches && i < pixel_count; i++)
        tracer->batches[i] = pixel_batch(recipe, purpose, round, (first_pixel + i) % recipe->width,
                                         (first_pixel + i) / recipe->width, recipe->batch_size);
    run_paths(tracer);
    wavefront_release(&tracer->front);
    free(tracer->batches);
    return ignoring_bad_samples(tracer->front.status);
}
