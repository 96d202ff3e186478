/* Rays against the scene: the direct test and Embree, behind `trace` and `blocked`. */
#pragma once

#include "scene/geometry/trace_direct.h"
#include "scene/geometry/trace_embree.h"
#include "scene/geometry/trace_round.h"

typedef struct {
    Vec3 normal, anchor;
    Real ray_offset, radius;
    Int shape, face, material, kind, emitter, flags;
    Real core, level;
} FacetLanes;

typedef struct {
    Mask found;
    Real distance; /* The ray's `far` where nothing was found. */
    Mask on_rim;   /* Within the direct test's tolerance of an edge, and so perhaps beyond it. */
    FacetLanes facet;
} Hit;

static inline void trace_once(const Scene *scene, const Ray *ray, Mask active, int32_t need,
                              Int skipped, bool to_boundaries, Hit *hit) {
    Line line = line_of(ray);
    Nearest best = {ray->far, ray->far, {0}};
    Facet facets[LANES];
    bool culls = any(has(skipped, CULLING_FLAGS));
    for (const Layer *layer = scene->layers; layer < scene->layers + scene->layer_count; layer++) {
        Int skip =
            to_boundaries && (layer->flags & SHAPE_BOUNDARY) ? skipped & TRACE_CAREFULLY : skipped;
        Mask tested = active & ~has(skip, layer->flags);
        if ((need && !(layer->flags & need)) || !any(tested)) continue;
        Real limit = best.limit;
        best.limit = masked(tested, limit);
        if (culls)
            nearest_direct(scene, layer, ray, &line, &skip, &best);
        else
            nearest_direct(scene, layer, ray, &line, NULL, &best);
        if (layer->first_round < layer->end) {
            Nearest in_memory = best; /* Keeps `best` in registers in other scenes. */
            nearest_round(scene, layer, *ray, skip, &in_memory);
            best = in_memory;
        }
        if (layer->embree) {
            Nearest in_memory = best;
            nearest_in_embree(scene, layer, ray, skip, &in_memory, facets);
            best = in_memory;
        }
        best.limit = select_real(tested, best.limit, limit);
    }
    hit->on_rim = best.facet < 0;
    best.facet ^= hit->on_rim;
    if (scene->device) {
        Mask in_embree = best.facet == FOUND_BY_EMBREE;
        const Description *d = &scene->description;
        FOR_ACTIVE (lane, in_embree)
            prefetch_vertices(d, &d->shapes[facets[lane].shape], facets[lane].face);
        FOR_ACTIVE (lane, in_embree)
            facet_of(d, facets[lane].shape, facets[lane].face, &facets[lane]);
    }
    const void *rows[LANES];
    FOR_LANES (lane) {
        int32_t index = best.facet[lane];
        rows[lane] = index == FOUND_BY_EMBREE ? &facets[lane] : &scene->facets[index];
    }
    load_rows(rows, 0, &hit->facet);
    load_rows(rows, ROW, (Real *)&hit->facet + ROW);
    hit->found = best.facet != 0;
    hit->distance = best.distance;
}

/* The direct test's tolerance grows with the ray's origin, so from afar a small face looks larger
   than it is. This asks again from just before the hit, and keeps the first answer if they agree.
 */
static __attribute__((noinline)) void trace_rim_again(const Scene *scene, Ray ray, int32_t need,
                                                      Int skipped, bool to_boundaries, Hit *hit) {
    Real start = hit->distance * (1 - 0x1p-14F);
    Vec3 nearer = madd3(ray.direction, start, ray.origin);
    Mask far = hit->on_rim & (start > ray.near) &
               (total(absolute3(ray.origin)) > 16 * total(absolute3(nearer)));
    if (!any(far)) return;
    Hit again;
    trace_once(scene, &(Ray){nearer, ray.direction, real(0), ray.far - start}, far, need, skipped,
               to_boundaries, &again);
    again.distance = select_real(again.found, again.distance + start, ray.far);
    far &= (again.facet.shape != hit->facet.shape) | (again.facet.face != hit->facet.face);
    /* On the rim of the face next to it, the second answer is no surer than the first. */
    far &= ~(again.on_rim & (absolute(again.distance - hit->distance) < hit->distance - start));
    for (size_t i = 0; i < sizeof again / sizeof(Int); i++)
        ((Int *)hit)[i] = select_int(far, ((const Int *)&again)[i], ((const Int *)hit)[i]);
}

/* The nearest surface among the layers that have one of the flags `need`, if it names any, and in
   each lane none of the flags `skip`, which may hold CULLING_FLAGS too. With `to_boundaries`, no
   SHAPE_BOUNDARY is skipped. Of faces that touch it finds any one: see scene/surfaces.h. */
INLINE void trace(const Scene *scene, const Ray *ray, Mask active, int32_t need, Int skipped,
                  bool to_boundaries, Hit *hit) {
    trace_once(scene, ray, active, need, skipped, to_boundaries, hit);
    if (any(hit->on_rim)) trace_rim_again(scene, *ray, need, skipped, to_boundaries, hit);
}

/* Whether any surface of the layers that have none of the flags `skip` lies on the ray. */
static inline Mask blocked(const Scene *scene, const Ray *ray, Mask active, int32_t skip) {
    Line line = line_of(ray);
    const Layer *end = scene->layers + scene->layer_count;
    Mask open = active;
    for (const Layer *layer = scene->layers; layer < end; layer++) {
        if (!(layer->flags & skip)) open &= ~blocked_direct(scene, layer, ray, &line, open);
    }
    for (const Layer *layer = scene->layers; (scene->flags & SHAPE_ROUND) && layer < end; layer++) {
        if (layer->first_round < layer->end && !(layer->flags & skip))
            open &= ~blocked_by_round(scene, layer, ray);
    }
    for (const Layer *layer = scene->layers; scene->device && layer < end; layer++) {
        if (layer->embree && !(layer->flags & skip)) open = open_in_embree(layer, ray, open, skip);
    }
    return active & ~open;
}
