/* Joining particles to the camera: straight, and by way of flat mirrors and glass along the
   camera's listed routes. docs/theory.md, equations 14 and 20. */
#pragma once

#include "scene/sensors/meters.h"
#include "truth/integrators/grid_steps.h"
#include "truth/integrators/particles.h"

INLINE Vec3 lens_point(const Wavefront *front, Stream *stream) {
    if (!(front->recipe->camera.focusing > 0)) return grey(real(0));
    return sample_disc(draw_2d(front->sampler, reserve(stream)));
}

static CameraView view_of(const ParticleTracer *tracer, Stream *stream, Vec3 point, Mask active) {
    const Recipe *recipe = tracer->front.recipe;
    const Camera *camera = &recipe->camera;
    if (has_meters(tracer->front.scene)) return (CameraView){0};
    if (camera->projection != PROJECTION_FLAT) {
        RoundView round = round_view(camera, point);
        return (CameraView){active & round.seen, round.ray, round.at,
                            1 / (round.area * particle_ratio(recipe)), .area = round.area};
    }
    Vec3 lens = lens_point(&tracer->front, stream);
    Projection image = project(camera, point, lens);
    Real stride;
    CameraView view = {active & (image.depth > 0) & (image.depth < camera->far),
                       camera_ray(camera, image.at, lens, &stride), .at = image.at,
                       .area = view_area(&tracer->front, point)};
    view.ray.far = image.depth * stride;
    view.weight = stride / (image.pixel_area * (float)recipe->width * (float)recipe->height *
                            particle_ratio(recipe));
    float margin = fmaxf(GAUSSIAN_RADIUS, recipe->table.radius);
    Real beyond = maximum(absolute(image.at.x) / ((float)recipe->width / 2 + margin),
                          absolute(image.at.y) / ((float)recipe->height / 2 + margin));
    view.seen &= beyond < tracer->sink.reach;
    return view;
}

/* A lightmap sees its meters along rays of no length. A pilot sees all texels as if whole. */
static CameraView view_of_texels(const ParticleTracer *tracer, const SurfacePoint *surface,
                                 Mask active) {
    CameraView view = {.ray = {surface->position, .direction = negate(surface->normal)}};
    Real coverage;
    view.seen = find_texels(tracer->front.scene, surface, active, &view.at, &view.area, &coverage);
    if (tracer->sink.purpose == FOR_PARTICLES) view.area *= coverage;
    view.weight = PI / (view.area * particle_ratio(tracer->front.recipe));
    return view;
}

static CameraView view_of_vertex(const ParticleTracer *tracer, Stream *stream,
                                 const SurfacePoint *surface, Mask active) {
    CameraView view =
        view_of(tracer, stream, surface->position, active & ~has(surface->flags, SHAPE_HIDDEN));
    Real cosine = -dot(view.ray.direction, surface->normal);
    Mask culled =
        mask_of(tracer->front.recipe->camera.cull_back_faces) | has(surface->flags, SHAPE_CULLED);
    view.seen &= ~culled | ((cosine > 0) ^ has(surface->flags, SHAPE_BACK));
    Real error = 16 * ROUNDOFF * (view.ray.far + total(absolute3(view.ray.origin)));
    view.ray.far -= (surface->ray_offset + error) / at_least(absolute(cosine), TINY);
    return view;
}

/* `f` is the share of the particle's power that leaves towards the camera, by solid angle. */
static Rgb light_at_camera(ParticleTracer *tracer, const PathState *path, const CameraView *view,
                           Rgb f) {
    const Scene *scene = tracer->front.scene;
    Mask active = view->seen & is_nonzero(f);
    if (!any(active)) return grey(real(0));
    if (has_meters(scene)) return masked3(active, scale(mul(path->beta, f), view->weight));
    int32_t unseen = unseen_by_camera(scene, tracer->front.recipe->camera.cull_back_faces);
    Interiors *interiors = &tracer->front.interiors;
    Int place = locate(scene, interiors, &view->ray, active);
    Rgb through = estimate_transmittance(&tracer->front, path, &view->ray, place, active, unseen);
    return masked3(active & is_nonzero(through),
                   scale(mul(mul(path->beta, f), through), view->weight));
}

static void connect_to_camera(ParticleTracer *tracer, const PathState *path, const CameraView *view,
                              const Bsdf *bsdf, Rgb f) {
    Rgb light = light_at_camera(tracer, path, view, f);
    tracer->sink.add_light(tracer, path, view, bsdf, &light, is_nonzero(light));
}

/* What camera paths leave of the light that leaves a point in `view` with this `peak`. */
INLINE Real share_of_connection(const Wavefront *front, const PathState *path, const Source *source,
                                const CameraView *view, Real peak) {
    return share_at_camera(front, path->lineage.light,
                           brightness_after(front, path, source, peak, mask_of(false)), view->area,
                           peak);
}

/* ---- By way of routes ---- */

/* The numbers for the point of the lens that a routed ray heads for, all along its way. */
INLINE Stream lens_stream(Stream stream) {
    return (Stream){stream.key, stream.sample, (Uint)integer(-1)};
}

/* Where the camera's rays for one point of its lens meet; or, if they are parallel, where from. */
static Vec3 eye_of(const Wavefront *front, Stream stream) {
    const Camera *camera = &front->recipe->camera;
    Stream at = lens_stream(stream);
    Real stride;
    Ray centre = camera_ray(camera, (Vec2){{0}, {0}}, lens_point(front, &at), &stride);
    if (camera->growth[0] == 0) return negate(centre.direction);
    return madd3(centre.direction, -stride * camera->pixel[0] / camera->growth[0], centre.origin);
}

/* `arriving` is the share of each particle's power that scatters at the point. */
static void send_camera_routes(Wavefront *front, const ScatteringPoint *at, const Source *source,
                               Rgb arriving, Stream drawn, Mask active) {
    const Routes *routes = &front->chains.camera;
    active &= ~has(at->path->flags, PATH_ONLY_SEEN);
    for (int32_t i = 0; any(active) && i < routes->listed_count; i++) {
        Stream stream = numbered_branch(drawn, FIRST_ROUTE_BRANCH + i);
        Int route = integer(routes->listed[i]);
        RouteLanes whole;
        spell_out(front, routes, at->path, stream, route, active, &whole);
        ChainLanes chains =
            solve_routes(&front->chains.planes, &whole, at->position, eye_of(front, stream),
                         mask_of(front->recipe->camera.growth[0] == 0));
        if (!any(chains.exists)) continue;
        Departure leaving = depart(at, chains.direction);
        Real share =
            share_at_camera(front, at->path->lineage.light,
                            brightness_after(front, at->path, source, leaving.peak, mask_of(false)),
                            weights_of(routes, route), leaving.peak);
        send_along_routes(front, &leaving.ray, stream, route,
                          scale(mul(leaving.f, arriving), share / chains.spread), chains.exists);
        make_room(front);
    }
}

/* For the rays whose `sample` was the last turn of their routes. The falloff with distance is in
   the chain's spread already. */
static void end_at_camera(ParticleTracer *tracer, const PathVertex *vertex, const Bsdf *bsdf,
                          const BsdfSample *sample, Mask active) {
    const Wavefront *front = &tracer->front;
    Stream stream = lens_stream(vertex->path.stream);
    CameraView view = view_of_vertex(tracer, &stream, &vertex->surface, active);
    Vec3 offset = sub(vertex->surface.position, eye_of(front, stream));
    view.last_turn = sample;
    connect_to_camera(tracer, &vertex->path, &view, bsdf,
                      front->recipe->camera.growth[0] == 0
                          ? sample->weight
                          : scale(sample->weight, dot(offset, offset)));
}

/* ---- Both ways, from a vertex and from a medium ---- */

static void connect_vertex(ParticleTracer *tracer, PathVertex *vertex, const Bsdf *bsdf,
                           const Source *source, Mask active) {
    Wavefront *front = &tracer->front;
    const SurfacePoint *surface = &vertex->surface;
    active &= bsdf->non_delta > 0;
    if (front->chains.camera.listed_count) {
        ScatteringPoint at = point_on_surface(vertex, bsdf);
        send_camera_routes(front, &at, source, grey(real(1)), reserve(&vertex->path.stream),
                           active);
    }
    CameraView view = bsdf->kind == MATERIAL_meter
                          ? view_of_texels(tracer, surface, active)
                          : view_of_vertex(tracer, &vertex->path.stream, surface, active);
    if (!any(view.seen)) return;
    Vec3 to_camera = negate(view.ray.direction);
    Real unused;
    Rgb f = evaluate_bsdf(bsdf, to_camera, &unused);
    if (front->strategy.shares_light)
        f = scale(f, share_of_connection(front, &vertex->path, source, &view,
                                         peak_of(bsdf, f, to_camera)));
    connect_to_camera(tracer, &vertex->path, &view, bsdf, f);
}

/* Connects one point of the segment, picked apart from the one at which the particle may turn.
   Spacing it by angle cancels 1 / distance² for a camera that stands in the medium. */
static void connect_medium(ParticleTracer *tracer, const Medium *medium, PathRay *ray,
                           Segment segment, Mask active) {
    Wavefront *front = &tracer->front;
    Stream *stream = &ray->path.stream;
    Vec3 start = madd3(ray->direction, segment.enter, ray->origin);
    EquiangularPivot eye =
        pivot_at(sub(vec3(front->recipe->camera.origin), start), real(0), ray->direction);
    Real u = draw_1d(front->sampler, reserve(stream));
    LitPoint lit = sample_lit_point(front, medium, ray, segment, &eye, NULL, u, active);
    Real distance = lit.distance;
    active &= lit.pdf > 0;
    Vec3 point = madd3(ray->direction, distance, start);
    CameraView view = view_of(tracer, stream, point, active);
    Real window = range_window(ray->inverse_range, segment.enter + distance);
    Source source = first_source(front, &ray->path, point, negate(ray->direction),
                                 segment.enter + distance, integer(CONTEXT_NONE), active);
    if (front->chains.camera.listed_count) {
        ScatteringPoint at = point_in_medium(&ray->path, medium, point, ray->direction);
        send_camera_routes(front, &at, &source, scale(lit.scattered, window / lit.pdf),
                           reserve(stream), active);
    }
    Real phase =
        phase_value(medium, one_minus_cos_between(ray->direction, negate(view.ray.direction)));
    Real share = phase * window / lit.pdf;
    if (front->strategy.shares_light)
        share *= share_of_connection(front, &ray->path, &source, &view, least_peak(phase));
    connect_to_camera(tracer, &ray->path, &view, NULL, scale(lit.scattered, share));
}
