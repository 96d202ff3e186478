/* The light that reaches a camera path straight from an emitter, by the two ways of finding it:
   sampling the light, and hitting it with the ray that continues the path. */
#pragma once

#include "truth/foci.h"
#include "truth/lights.h"
#include "truth/walk.h"

/* The named estimators stay plain, as a check on "auto". */
INLINE bool is_plain(const Walk *walk) {
    return walk->recipe->estimator != ESTIMATOR_AUTO;
}

INLINE Outlook outlook_of(const Walk *walk, const Bsdf *bsdf) {
    const LightList *lists = walk->sampling->lists;
    if (is_plain(walk) || !(lists[LIGHT_polygon].tree.nodes || lists[LIGHT_sphere].tree.nodes ||
                            lists[LIGHT_point].tree.nodes))
        return integer(OUTLOOK_PLAIN);
    return pick_int(spread_drop(bsdf) > 1, integer(OUTLOOK_ALL_AROUND),
                    outlook_along(bsdf->normal));
}

INLINE LightDraw draw_light(const Walk *walk, int kind, Stream at, Vec3 from, Outlook outlook) {
    Bits2 bits = draw_bits(walk->sampler, at);
    return (LightDraw){choose_light(&walk->sampling->lists[kind], from, outlook, bits.x), bits,
                       is_plain(walk)};
}

INLINE bool samples_lights(const Walk *walk, int kind) {
    int32_t estimator = walk->recipe->estimator;
    /* Under an even sky, the BSDF's own sample is already the best one. */
    if (estimator == ESTIMATOR_AUTO && kind == LIGHT_sky &&
        walk->scene->description.world.environment.texels < 0)
        return false;
    return estimator <= ESTIMATOR_LIGHT && walk->sampling->lists[kind].count > 0;
}

/* The share of a direction's light that light sampling accounts for, given the densities of the
   two ways: Veach's balance heuristic for "mis" and his power heuristic for "auto". */
INLINE Real light_share(const Walk *walk, Real by_light, Real by_path) {
    if (walk->recipe->estimator == ESTIMATOR_LIGHT) return only(by_light > 0, real(1));
    Real ratio = by_path / at_least(by_light, TINY);
    return 1 / (1 + (walk->recipe->estimator == ESTIMATOR_AUTO ? square(ratio) : ratio));
}

/* The rest, for a path that found the light by itself. */
INLINE Real path_share(const Walk *walk, Real by_light, Real by_path) {
    return pick(by_path > 0, 1 - light_share(walk, by_light, by_path), real(1));
}

static inline Rgb light_from_hit(const Walk *walk, const Ray *ray, const Hit *hit, const Site *site,
                                 const Flight *flight, Mask emitting) {
    Real density = flight->density;
    Rgb radiance = emitted_at_hit(walk->scene, ray, hit, site, emitting);
    Mask shared = emitting & (density > 0) & is_nonzero(radiance);
    if (walk->recipe->estimator > ESTIMATOR_LIGHT || !any(shared)) return radiance;
    Real by_light = hit_density(walk->sampling, ray, hit, site->normal, flight->outlook, shared);
    return scale(radiance, path_share(walk, by_light, density));
}

static inline Rgb light_from_afar(const Walk *walk, Vec3 direction, Real density,
                                  Mask from_camera) {
    const Description *d = &walk->scene->description;
    Rgb radiance = grey(real(0));
    if (d->world.environment.present) {
        Real by_light;
        radiance = sky_radiance(walk->sampling, direction, is_plain(walk), &by_light);
        if (samples_lights(walk, LIGHT_sky))
            radiance = scale(radiance, path_share(walk, by_light, density));
        if (d->world.environment.hidden) radiance = only3(~from_camera, radiance);
    }
    for (int32_t i = 0; i < d->sun_count; i++) {
        Mask inside = within_sun(&d->suns[i], direction);
        if (!any(inside)) continue;
        Real share = real(1);
        if (samples_lights(walk, LIGHT_sun))
            share = path_share(walk, sun_density(walk->sampling, i), density);
        radiance = along(radiance, vec3(d->suns[i].color), only(inside, share));
    }
    return radiance;
}

/* What a light sample adds, given the scattering `value` and `density` for its direction. */
INLINE Rgb shadowed_light(const Walk *walk, const LightSample *light, const Ray *ray, Rgb value,
                          Real density, Mask active) {
    Real share = pick(light->sharp, real(1), light_share(walk, light->density, density));
    Rgb unshadowed = scale(mul(value, light->radiance), share / light->density);
    active &= is_nonzero(light->radiance) & is_nonzero(value);
    if (!any(active)) return grey(real(0));
    return only3(active, mul(unshadowed, transmittance(walk->scene, ray, active, SHAPE_NO_SHADOW)));
}

/* Aims a shadow ray at the same end from the other side of the surface. */
static inline void start_across(const Site *site, Mask across, Ray *ray) {
    Vec3 origin = lifted(site, across);
    Vec3 offset = along(sub(ray->origin, origin), ray->direction, ray->far);
    Mask turned = across & (ray->far > 0) & (ray->far < FAR);
    ray->direction = pick3(turned, normalize(offset), ray->direction);
    ray->far = pick(turned, length(offset), ray->far);
    ray->origin = origin;
}

/* One sample of each kind of light, as the vertex reflects it. */
INLINE Rgb sample_lights_at_vertex(const Walk *walk, Vertex *vertex, const Bsdf *bsdf,
                                   Outlook outlook, const FociView *foci) {
    Rgb sum = grey(real(0));
    Vec3 from = lifted(&vertex->site, mask_of(false));
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++) {
        if (!samples_lights(walk, kind)) continue;
        Stream at = reserve(&vertex->walker.stream);
        if (!any(bsdf->spread > 0)) continue;
        LightDraw draw = draw_light(walk, kind, at, from, outlook);
        LightSample light = sample_light(walk->sampling, kind, &draw, from);
        Real density;
        Rgb value = evaluate_bsdf(bsdf, light.direction, &density);
        density *= focal_gain(foci, light.direction, density);
        Ray ray = {from, light.direction, real(0), light.clear};
        if (has_lobe(bsdf, LOBE_GLASS))
            start_across(&vertex->site, dot(light.direction, vertex->site.normal) < 0, &ray);
        sum = add(sum, shadowed_light(walk, &light, &ray, value, density, bsdf->spread > 0));
    }
    return sum;
}

static inline Beacon beacon_of(const Sampling *sampling, int kind, Int index, Vec3 start,
                               Vec3 direction) {
    SourceLanes source;
    load_sources(sampling, kind, index, &source);
    return beacon_at(sub(centre_of(&source), start), source.radius, direction);
}

/* One sample of each kind of light, as the medium on `inside` scatters it back along the flight.
   Each picks its own point of the stretch, apart from the one at which the path may turn. */
static inline Rgb sample_lights_in_medium(const Walk *walk, Flight *flight, Stretch inside,
                                          Mask active) {
    const Medium *medium = &walk->scene->description.world.medium;
    Vec3 start = along(flight->origin, flight->direction, inside.enter);
    Rgb sum = grey(real(0));
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++) {
        if (!samples_lights(walk, kind)) continue;
        Stream for_light = reserve(&flight->walker.stream),
               for_distance = reserve(&flight->walker.stream);
        if (!any(active)) continue;
        LightDraw draw = draw_light(walk, kind, for_light, start, integer(OUTLOOK_PLAIN));
        Beacon beacon;
        if (kind < LIGHT_sun)
            beacon = beacon_of(walk->sampling, kind, draw.choice.index, start, flight->direction);
        Real by_distance;
        Real distance = sample_lit_distance(medium, inside.leave - inside.enter,
                                            kind < LIGHT_sun ? &beacon : NULL,
                                            draw_1d(walk->sampler, for_distance), &by_distance);
        Vec3 from = along(start, flight->direction, distance);
        LightSample light = sample_light(walk->sampling, kind, &draw, from);
        Real phase = phase_value(medium, drop_between(flight->direction, light.direction));
        Rgb value = scale(mul(vec3(medium->scattering), decay(extinction_of(medium), distance)),
                          phase / by_distance);
        Ray ray = {from, light.direction, real(0), light.clear};
        sum =
            add(sum, shadowed_light(walk, &light, &ray, value, phase, active & (by_distance > 0)));
    }
    return sum;
}
