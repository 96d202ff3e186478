/* The light that reaches a camera path straight from an emitter, by the two ways of finding it:
   hitting it with the ray that continues the path, and sampling it. Each function here returns
   radiance times its MIS weight, for the path's throughput to multiply. */
#pragma once

#include "truth/guiding/guide.h"
#include "truth/guiding/regions.h"
#include "truth/integrators/grid_steps.h"
#include "truth/integrators/mis.h"
#include "truth/integrators/sharing.h"
#include "truth/parts/sorting.h"
#include "truth/sampling/bsdf.h"
#include "truth/sampling/lights.h"
#include "truth/wavefront.h"

/* A guide has an even sky sampled too. */
INLINE bool samples_lights_of(const Wavefront *front, int kind) {
    return front->strategy.samples_light[kind] || (kind == LIGHT_sky && front->lights.sky);
}

INLINE SkyChoice sky_choice_at(const Wavefront *front, PackedContext context) {
    return sky_choice(front->sampling, front->strategy.compensates_sky, &front->lights, context);
}

/* ---- Found by the path's own ray ---- */

/* What particles and caustic rays leave of a light that lies `distance` along the ray. */
static __attribute__((noinline)) Real share_of_found(const Wavefront *front, PathRay ray, Int light,
                                                     Real distance, Mask active) {
    const PathState *path = &ray.path;
    Mask is_delta = ~has(path->flags, PATH_NON_DELTA);
    Real share = select_real(is_delta & has(path->flags, PATH_SCATTERED), path->lineage.chain_share,
                             masked(~has(path->flags, PATH_CAUSTIC_ONLY), real(1)));
    Ray line = {ray.origin, ray.direction, real(0), distance};
    return share * path_share(front, &path->lineage, light, line, ray.context, is_delta, active);
}

static inline Rgb light_from_hit(const Wavefront *front, const PathRay *from, const Ray *ray,
                                 const Hit *hit, const SurfacePoint *surface, Mask emitting) {
    const Strategy *strategy = &front->strategy;
    Rgb radiance = emitted_at_hit(front->scene, ray, hit, surface, emitting);
    if (strategy->has_lineage) {
        Int index = primitive_of_hit(front->sampling, hit, emitting);
        Int light = select_int(hit->facet.radius > 0, light_number(LIGHT_sphere, index),
                               light_number(LIGHT_polygon, index));
        radiance = scale(radiance, share_of_found(front, *from, light, hit->distance, emitting));
    }
    Mask non_delta = has(from->path.flags, PATH_NON_DELTA);
    Mask shared = emitting & non_delta & is_nonzero(radiance);
    bool sampled = strategy->samples_light[LIGHT_polygon] || strategy->samples_light[LIGHT_sphere];
    if (!sampled || !any(shared)) return radiance;
    Real pdf_light =
        light_pdf_of_hit(front->sampling, ray, hit, surface->normal, from->context, shared);
    return scale(radiance, mis_weight_bsdf(strategy->heuristic, pdf_light, from->pdf, non_delta));
}

enum { ALL_SOURCES = -1 };

/* The sky and the suns, or `only` one of these sources, for a ray that leaves the scene. */
static inline Rgb light_from_afar(const Wavefront *front, const PathRay *ray, int32_t only,
                                  Mask active) {
    const Description *d = &front->scene->description;
    const Strategy *strategy = &front->strategy;
    Mask non_delta = has(ray->path.flags, PATH_NON_DELTA);
    Rgb radiance = grey(real(0));
    if (d->world.environment.present && (only == ALL_SOURCES || only == sky_source(d))) {
        Real pdf_light;
        SkyChoice choice = sky_choice_at(front, ray->context);
        radiance = sky_radiance(front->sampling, ray->direction, &choice, &pdf_light);
        if (samples_lights_of(front, LIGHT_sky))
            radiance = scale(radiance, mis_weight_bsdf(heuristic_for(strategy, LIGHT_sky),
                                                       pdf_light, ray->pdf, non_delta));
        if (strategy->has_lineage)
            radiance =
                scale(radiance, share_of_found(front, *ray, light_number(LIGHT_sky, integer(0)),
                                               real(FAR), active));
        if (d->world.environment.hidden) radiance = masked3(depth_of(&ray->path) > 0, radiance);
    }
    for (int32_t i = 0; i < d->sun_count; i++) {
        if (only != ALL_SOURCES && only != sun_source(d, i)) continue;
        Mask inside = within_sun(&d->suns[i], ray->direction);
        if (!any(inside)) continue;
        Real weight = real(1);
        if (strategy->samples_light[LIGHT_sun])
            weight = mis_weight_bsdf(strategy->heuristic, sun_pdf(front->sampling, i), ray->pdf,
                                     non_delta);
        if (strategy->has_lineage)
            weight *= share_of_found(front, *ray, light_number(LIGHT_sun, integer(i)), real(FAR),
                                     inside & active);
        radiance = madd3(vec3(d->suns[i].color), masked(inside, weight), radiance);
    }
    return radiance;
}

/* ---- Found by light samples: next event estimation ---- */

INLINE LightDraw draw_light(const Wavefront *front, int kind, Stream at, Vec3 from,
                            PackedContext context) {
    Bits2 bits = draw_bits(front->sampler, at);
    if (kind == LIGHT_sky) return (LightDraw){.bits = bits, .sky = sky_choice_at(front, context)};
    return (LightDraw){choose_light(&front->sampling->lists[kind], from, context, bits.x),
                       .bits = bits};
}

/* mis_weight × f × radiance × transmittance / pdf_light, where `f` includes the cosine.
   No ray can hit a delta light, so its sample keeps all the light. */
INLINE Rgb shadowed_light(Wavefront *front, const PathState *path, int kind,
                          const LightSample *light, const Ray *ray, Int place, Rgb f, Real pdf_rays,
                          Mask active) {
    Real mis_weight =
        select_real(light->is_delta, real(1),
                    mis_weight_light(heuristic_for(&front->strategy, kind), light->pdf, pdf_rays));
    Rgb unshadowed = scale(mul(f, light->radiance), mis_weight / light->pdf);
    active &= is_nonzero(light->radiance) & is_nonzero(f);
    if (!any(active)) return grey(real(0));
    return masked3(active, mul(unshadowed, estimate_transmittance(front, path, ray, place, active,
                                                                  SHAPE_NO_SHADOW)));
}

/* What particles leave of a light sample, which a vertex at `point` turns with this `peak`. */
INLINE Real share_of_sample(const Wavefront *front, const PathState *path, Vec3 point, Real peak,
                            bool on_surface, Int light, const Ray *ray, PackedContext context,
                            Mask active) {
    Lineage lineage = lineage_after(front, path, point, peak, on_surface);
    return path_share(front, &lineage, light, *ray, context, mask_of(false), active);
}

/* Aims a shadow ray at the same end from the other side of the surface. */
static inline void start_across(const SurfacePoint *surface, Mask across, Ray *ray) {
    Vec3 origin = spawn_origin(surface, across);
    Vec3 offset = madd3(ray->direction, ray->far, sub(ray->origin, origin));
    Mask turned = across & (ray->far > 0) & (ray->far < FAR);
    ray->direction = select3(turned, normalize(offset), ray->direction);
    ray->far = select_real(turned, length(offset), ray->far);
    ray->origin = origin;
}

/* One sample of each kind of light, as the vertex reflects it. The kinds share no light, so their
   samples add up. */
INLINE Rgb sample_lights_at_vertex(Wavefront *front, PathVertex *vertex, const Bsdf *bsdf,
                                   PackedContext context, const VertexGuide *guide,
                                   bool has_lineage) {
    Rgb sum = grey(real(0));
    Vec3 from = spawn_origin(&vertex->surface, mask_of(false));
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++) {
        if (!samples_lights_of(front, kind)) continue;
        Stream at = reserve(&vertex->path.stream);
        if (!any(bsdf->non_delta > 0)) continue;
        LightDraw draw = draw_light(front, kind, at, from, context);
        LightSample light = sample_light(front->sampling, kind, &draw, from);
        Real pdf_bsdf;
        Rgb f = evaluate_bsdf(bsdf, light.direction, &pdf_bsdf);
        Real pdf_rays = pdf_bsdf * guide_sample_ratio(guide, light.direction, pdf_bsdf);
        Ray ray = {from, light.direction, real(0), light.clear};
        if (has_lineage && front->strategy.shares_light)
            f = scale(f, share_of_sample(front, &vertex->path, vertex->surface.position,
                                         peak_of(bsdf, f, light.direction), true,
                                         light_number(kind, draw.choice.index), &ray, context,
                                         is_nonzero(f) & is_nonzero(light.radiance)));
        Mask across = {0};
        if (has_lobe(bsdf, LOBE_GLASS | LOBE_DIFFUSE_ACROSS)) {
            across = dot(light.direction, vertex->surface.normal) < 0;
            start_across(&vertex->surface, across, &ray);
        }
        Rgb found = shadowed_light(front, &vertex->path, kind, &light, &ray,
                                   place_leaving(vertex, across), f, pdf_rays, bsdf->non_delta > 0);
        if (has_lineage && front->sorting)
            found = sort_light_sample(front, &vertex->path, bsdf, kind, draw.choice.index,
                                      light.direction, found);
        sum = add(sum, found);
    }
    return sum;
}

static inline EquiangularPivot pivot_of(const Sampling *sampling, int kind, Int index, Vec3 start,
                                        Vec3 direction) {
    PrimitiveLanes primitive;
    load_primitives(sampling, kind, index, &primitive);
    return pivot_at(sub(centre_of(&primitive), start), primitive.radius, direction);
}

/* One sample of each kind of light, as the medium on `segment` scatters it back along the ray.
   Each picks its own point of the segment, apart from the one at which the path may turn. */
static inline Rgb sample_lights_in_medium(Wavefront *front, const Medium *medium, PathRay *ray,
                                          Segment segment, const Collision *in_grid, Mask active) {
    Vec3 start = madd3(ray->direction, segment.enter, ray->origin);
    Rgb sum = grey(real(0));
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++) {
        if (!samples_lights_of(front, kind)) continue;
        Stream for_light = reserve(&ray->path.stream), for_distance = reserve(&ray->path.stream);
        if (!any(active)) continue;
        LightDraw draw = draw_light(front, kind, for_light, start, integer(CONTEXT_NONE));
        EquiangularPivot pivot;
        if (kind < LIGHT_sun)
            pivot = pivot_of(front->sampling, kind, draw.choice.index, start, ray->direction);
        LitPoint point =
            sample_lit_point(front, medium, ray, segment, kind < LIGHT_sun ? &pivot : NULL, in_grid,
                             draw_1d(front->sampler, for_distance), active);
        Vec3 from = madd3(ray->direction, point.distance, start);
        LightSample light = sample_light(front->sampling, kind, &draw, from);
        Real phase = phase_value(medium, one_minus_cos_between(ray->direction, light.direction));
        Rgb scattered = scale(point.scattered, phase / point.pdf);
        Ray shadow = {from, light.direction, real(0), light.clear};
        if (front->strategy.shares_light)
            scattered =
                scale(scattered,
                      share_of_sample(front, &ray->path, from, least_peak(phase), false,
                                      light_number(kind, draw.choice.index), &shadow,
                                      integer(CONTEXT_NONE), active & is_nonzero(light.radiance)));
        Rgb found = shadowed_light(front, &ray->path, kind, &light, &shadow, ray->path.place,
                                   scattered, phase, active & (point.pdf > 0));
        if (front->sorting)
            found = sort_light_sample(front, &ray->path, NULL, kind, draw.choice.index,
                                      light.direction, found);
        sum = add(sum, found);
    }
    return sum;
}
