/* One flat piece, sphere or cylinder of a shape: what a hit needs to know of it. */
#pragma once

#include "math/double3.h"
#include "scene/description.h"

/* Roundings between a surface and the sign of the next ray's distance to it: placing the point on
   it, the normal's own error, and the intersection test. */
#define OFFSET_ROUNDINGS 16

/* Lane code reads it as FacetLanes. */
typedef struct {
    float normal[3];  /* Of a flat piece's front, or a cylinder's axis. */
    float anchor[3];  /* Its centroid, or a curved shape's centre. */
    float ray_offset; /* How far off the surface a ray must start, not to meet it again. */
    float radius;     /* 0 for a flat piece. */
    int32_t shape, face, material, kind, emitter, flags;
    float core; /* How far a flat piece's nearest edge is from its centroid. */
    /* normal · p on a flat piece, or a sphere's `power`. With it the surface is known near the
       origin as exactly as the points there are, however far away its vertices or centre lie. Rays
       leave a vast shape by that error alone, which keeps a ground plane or ground sphere true.
       A cylinder has its half length here. */
    float level;
} Facet;

/* The points corner + a u + b v. */
typedef struct {
    Double3 corner, u, v;
} Span;

/* A flat piece's centroid is at corner + weight (u + v), given its shape's flags. */
static inline double centroid_weight(int32_t flags) {
    return flags & (SHAPE_PARALLELOGRAMS | SHAPE_CYLINDER) ? 1.0 / 2 : 1.0 / 3;
}

/* The share of its span that a flat piece covers. */
static inline double covered_share(int32_t flags) {
    if (flags & SHAPE_DISC) return atan(1);
    return flags & SHAPE_PARALLELOGRAMS ? 1 : 0.5;
}

static inline Double3 cylinder_axis(const Shape *shape) {
    return (Double3){shape->linear[2], shape->linear[5], shape->linear[8]};
}

/* A sphere's centre, or the point of a cylinder's axis that is nearest to `point`. */
static inline Double3 centre_near(const Facet *curved, Double3 point) {
    Double3 centre = d3(curved->anchor), axis = d3(curved->normal);
    if (!(curved->flags & SHAPE_CYLINDER)) return centre;
    return d3_madd(axis, d3_dot(d3_sub(point, centre), axis) / d3_dot(axis, axis), centre);
}

/* How far a disc or a cylinder reaches from its centre along x, y and z. */
Double3 round_extent(const Description *description, const Shape *shape);

static inline __attribute__((always_inline)) Double3 vertex_of(const Description *d,
                                                               const Shape *shape,
                                                               uint32_t vertex) {
    Double3 point = d3(floats_of(d, shape->vertices) + 3 * (size_t)vertex);
    if (shape->residuals >= 0)
        point = d3_add(point, d3(floats_of(d, shape->residuals) + 3 * (size_t)vertex));
    if (shape->prototype < 0) return point;
    return d3_add(d3_transform(shape->linear, point), d3(shape->position));
}

static inline __attribute__((always_inline)) Span span_of(const Description *d, const Shape *shape,
                                                          int32_t face) {
    const uint32_t *corners = corners_of(d, shape, face);
    Double3 corner = vertex_of(d, shape, corners[0]);
    return (Span){corner, d3_sub(vertex_of(d, shape, corners[1]), corner),
                  d3_sub(vertex_of(d, shape, corners[2]), corner)};
}

void facet_of(const Description *description, int32_t shape, int32_t face, Facet *facet);

/* In a large mesh, a face's indices and then its vertices each miss the cache. Asking for those of
   all lanes ahead of their use lets the misses overlap. */
static inline void prefetch_face(const Description *d, const Shape *shape, int32_t face) {
    if (shape->face_count) __builtin_prefetch(corners_of(d, shape, face));
}

static inline void prefetch_vertices(const Description *d, const Shape *shape, int32_t face) {
    for (int k = 0; shape->face_count && k < 3; k++) {
        size_t vertex = corners_of(d, shape, face)[k];
        __builtin_prefetch(floats_of(d, shape->vertices) + 3 * vertex);
        if (shape->normals >= 0) __builtin_prefetch(floats_of(d, shape->normals) + 3 * vertex);
        if (shape->uvs[0] >= 0) __builtin_prefetch(floats_of(d, shape->uvs[0]) + 2 * vertex);
    }
}
