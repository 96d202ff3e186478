/* How camera paths and particles share the light that both can find: docs/theory.md, equations 15
   and 16.

   Multiple importance sampling needs only weights that add up to 1 for each path. Ours is the power
   heuristic (Veach 1997, chapter 9) on an estimate of the ratio of the two densities, which looks
   at the path's two ends alone. Both tracers call the functions here with the same arguments.

   A path is shared at one vertex, its anchor: the first whose bounce is not delta or, in a render
   with connections, not narrow either. Particles are joined to the camera there if they can be. Or
   else they are joined to the anchor, one vertex farther on. */
#pragma once

#include "scene/camera_rays.h"
#include "truth/chains/routes.h"
#include "truth/sampling/lights.h"

/* A light's kind, and its place in that kind's list. */
INLINE Int light_number(int kind, Int index) {
    return 8 * index + kind;
}

INLINE Int kind_of_light(Int light) {
    return light & 7;
}

INLINE Int index_of_light(Int light) {
    return light >> 3;
}

INLINE PackedContext context_of(const Wavefront *front, const Bsdf *bsdf) {
    if (!front->strategy.uses_normals) return integer(CONTEXT_NONE);
    return select_int(non_delta_cone(bsdf) > 1, integer(CONTEXT_ALL_AROUND),
                      pack_context(bsdf->normal));
}

/* A light, as the vertex next to it sees it. */
typedef struct {
    Real strength;  /* Its nominal radiance, or a delta light's irradiance. R + G + B. */
    Real light_pdf; /* Of that vertex's light sample, or 0 if it takes none. */
    Mask is_delta;
} Source;

static Source source_of_kind(const Wavefront *front, int kind, Int index, const Ray *ray,
                             PackedContext context, Mask active) {
    const Sampling *sampling = front->sampling;
    Source source = {0};
    if (kind == LIGHT_sky) {
        /* Paths and particles must agree on this, so it knows of no normal and no guide. */
        SkyChoice choice =
            sky_choice(sampling, front->strategy.compensates_sky, NULL, integer(CONTEXT_NONE));
        source.strength = total(sky_radiance(sampling, ray->direction, &choice, &source.light_pdf));
    } else if (kind == LIGHT_sun) {
        SunLanes sun = load_suns(front->scene, index);
        source = (Source){total(sun.color), probability_of(sampling->lists[kind].totals, index),
                          sun.one_minus_cos == 0};
        source.light_pdf /= select_real(source.is_delta, real(1), 2 * PI * sun.one_minus_cos);
    } else {
        PrimitiveLanes primitive;
        load_primitives(sampling, kind, index, &primitive);
        source =
            (Source){primitive.strength,
                     light_probability(&sampling->lists[kind], ray->origin, context, index, active),
                     mask_of(kind == LIGHT_point)};
        Vec3 outward = sub(madd3(ray->direction, ray->far, ray->origin), primitive.corner);
        if (kind == LIGHT_point)
            source.strength /= at_least(square(ray->far), TINY);
        else if (kind == LIGHT_sphere)
            source.light_pdf *= sphere_pdf(&primitive, ray, ray->far, normalize(outward));
        else
            source.light_pdf *= polygon_pdf(&primitive, ray, ray->far, active);
    }
    if (!front->strategy.samples_light[kind]) source.light_pdf = real(0);
    return source;
}

/* `ray` runs from the vertex to the light, which lies at its far end. */
static __attribute__((noinline)) Source source_of(const Wavefront *front, Int light, Ray ray,
                                                  PackedContext context, Mask active) {
    Source all = {0};
    while (any(active)) {
        int kind = fill_inactive(kind_of_light(light), active)[0];
        Mask alike = active & (kind_of_light(light) == kind);
        active &= ~alike;
        Source one = source_of_kind(front, kind, fill_inactive(index_of_light(light), alike), &ray,
                                    context, alike);
        all = (Source){select_real(alike, one.strength, all.strength),
                       select_real(alike, one.light_pdf, all.light_pdf),
                       select_int(alike, one.is_delta, all.is_delta)};
    }
    return all;
}

INLINE Real least_peak(Real value) {
    return at_least(value, 1 / PI);
}

/* What stands for a bounce's pdf over its cosine: the BSDF, which is the same from both ends, or a
   white matte one if that is more. `value` is from `evaluate_bsdf`. */
INLINE Real peak_of(const Bsdf *bsdf, Rgb value, Vec3 direction) {
    Real cosine = bsdf->adjoint ? bsdf->arrival * dot(direction, bsdf->normal)
                                : dot(direction, bsdf->shading->frame.z);
    return least_peak(largest(value) / at_least(absolute(cosine), TINY));
}

/* 1 if the vertex's own ray counts what it finds of the source, and else 0. */
INLINE Real hits_of(const Strategy *strategy, const Source *source) {
    Mask left_to_sample = mask_of(strategy->heuristic == MIS_LIGHT_ONLY) & (source->light_pdf > 0);
    return masked(~source->is_delta & ~left_to_sample, real(1));
}

/* The sample that a camera path of throughput 1 gets from the source, after a bounce of this `peak`
   or a delta one. */
INLINE Real appearance(const Wavefront *front, Source source, Real peak, Mask is_delta) {
    source.light_pdf = masked(~is_delta, source.light_pdf);
    Real density = source.light_pdf / select_real(is_delta, real(1), peak) +
                   hits_of(&front->strategy, &source);
    if (front->recipe->solves_chains == SOLVES_EVERYWHERE)
        density += masked(is_delta & source.is_delta, real(PI));
    return select_real(density > 0, at_most(source.strength / density, UNREACHABLE / 2),
                       real(UNREACHABLE));
}

/* The area that the whole image covers, this far from the camera. */
INLINE Real area_in_view(const Recipe *recipe, Real distance) {
    const Camera *camera = &recipe->camera;
    return (camera->pixel[0] + distance * camera->growth[0]) * (float)recipe->width *
           (camera->pixel[1] + distance * camera->growth[1]) * (float)recipe->height;
}

INLINE Real view_area(const Wavefront *front, Vec3 point) {
    const Camera *camera = &front->recipe->camera;
    if (camera->projection != PROJECTION_FLAT) return round_view(camera, point).area;
    return area_in_view(front->recipe, length(sub(point, vec3(camera->origin))));
}

/* The same at a camera path's first vertex. A path that starts at a meter was given it there. */
INLINE Real first_view_area(const Wavefront *front, const PathState *path, Vec3 point) {
    return has_meters(front->scene) ? path->lineage.view : view_area(front, point);
}

/* The square of how much more often particles find a path than camera paths do. Connections leave
   alone the light that only they could find: alone, their variance is infinite in corners. */
INLINE Real particle_odds(const Wavefront *front, Int light, Real brightness, Real view) {
    const Recipe *recipe = front->recipe;
    Real rate = (Real)gather_int((const int32_t *)recipe->particle_rates, kind_of_light(light));
    if (recipe->connections) {
        Int joined = gather_int((const int32_t *)recipe->connection_rates, kind_of_light(light));
        rate = select_real(view < 0, masked(brightness < UNREACHABLE, (Real)joined), rate);
    }
    return square(at_most(rate * absolute(view) * brightness, 1e15F));
}

/* The share of `light` that is left to a camera path whose last bounce has this `lineage`. */
INLINE Real path_share(const Wavefront *front, const Lineage *lineage, Int light, Ray ray,
                       PackedContext context, Mask is_delta, Mask active) {
    active &= mask_of(front->strategy.shares_light) & (lineage->view != 0);
    if (!any(active)) return real(1);
    Source source = source_of(front, light, ray, context, active);
    Real brightness = appearance(front, source, lineage->peak, is_delta);
    return 1 / (1 + masked(active, particle_odds(front, light, brightness, lineage->view)));
}

/* And the share of a particle, which is seen from `view`. */
INLINE Real particle_share(const Wavefront *front, Int light, Real brightness, Real view) {
    Real odds = particle_odds(front, light, brightness, view);
    return select_real((brightness < UNREACHABLE) | (view < 0), odds / (1 + odds), real(1));
}

INLINE Mask may_anchor(const Wavefront *front, Real peak) {
    return mask_of(!front->recipe->connections) | (peak <= NARROW_PEAK);
}

/* The share of a particle that is joined to the camera at a bounce of this `peak`. */
INLINE Real share_at_camera(const Wavefront *front, Int light, Real brightness, Real area,
                            Real peak) {
    return particle_share(front, light, brightness, masked(may_anchor(front, peak), area / peak));
}

/* The area in view at `point`, if that is a camera path's first non-delta vertex and particles can
   be joined to the camera there; or 0. */
INLINE Real area_at(const Wavefront *front, const PathState *path, Vec3 point) {
    if (has_points(front->scene)) return real(0);
    Real area = masked(depth_of(path) == 0, first_view_area(front, path, point));
    if (!front->chains.camera.listed_count) return area;
    return area + weights_of(&front->chains.camera,
                             path->lineage.route & ~has(path->flags, PATH_SCATTERED));
}

/* A camera path's lineage after a non-delta bounce at `point`. */
INLINE Lineage lineage_after(const Wavefront *front, const PathState *path, Vec3 point, Real peak,
                             bool on_surface) {
    const Lineage *before = &path->lineage;
    Mask anchors = ~has(path->flags, PATH_ANCHORED) & may_anchor(front, peak);
    Real area = area_at(front, path, point);
    Lineage after = {.view = select_real(anchors, area / peak, before->view),
                     .peak = peak,
                     .chain_share = real(1)};
    if (front->recipe->connections && on_surface) {
        after.view -= before->joining / peak;
        after.joining = masked(anchors & (area == 0), JOINED_AREA / peak);
    }
    return after;
}

/* The flags that such a bounce sets. */
INLINE Int flags_after(const Wavefront *front, const PathState *path, Vec3 point, Real peak) {
    return (~has(path->flags, PATH_SCATTERED) & (peak > NARROW_PEAK) & PATH_BEGAN_NARROW) |
           ((area_at(front, path, point) > 0) & PATH_IN_VIEW) |
           (may_anchor(front, peak) & PATH_ANCHORED);
}
