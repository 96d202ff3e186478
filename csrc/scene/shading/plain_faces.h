/* The commonest case of detail.h, for all lanes at once: faces that have smooth normals, textured
   parameters or both, and nothing else that varies. */
#pragma once

#include "scene/geometry/surface_point.h"

/* A face, with a point of it and its edges given from its first corner. */
typedef struct {
    float offset[3], u[3], v[3];
    float normals[3][3], uvs[3][2];
    float normal_matrix[9];
    float unused[7];
} PlainFace;

typedef struct {
    Vec3 offset, u, v;
    Vec3 normals[3];
    Vec2 uvs[3];
    Vec3 normal_matrix[3];
    Real unused[7];
} PlainFaceLanes;

INLINE void read_plain_face(const Description *d, const SurfacePoint *surface, unsigned lane,
                            PlainFace *face) {
    static const float zeros[3] = {0};
    const Shape *shape = &d->shapes[surface->shape[lane]];
    const uint32_t *corners = corners_of(d, shape, surface->face[lane]);
    Span span = span_of(d, shape, surface->face[lane]);
    Double3 point = {surface->position.x[lane], surface->position.y[lane],
                     surface->position.z[lane]};
    d3_store(d3_sub(point, span.corner), face->offset);
    d3_store(span.u, face->u), d3_store(span.v, face->v);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        size_t vertex = corners[k];
        memcpy(face->normals[k],
               shape->normals < 0 ? zeros : floats_of(d, shape->normals) + 3 * vertex,
               sizeof face->normals[k]);
        memcpy(face->uvs[k], shape->uvs[0] < 0 ? zeros : floats_of(d, shape->uvs[0]) + 2 * vertex,
               sizeof face->uvs[k]);
    }
    memcpy(face->normal_matrix, shape->normal_matrix, sizeof face->normal_matrix);
}

/* The shading normal of the `plain` lanes, on the side of the surface's normal, and their `uv`. */
static inline Vec3 interpolate_plain_faces(const Description *d, const SurfacePoint *surface,
                                           Mask plain, Vec2 *uv) {
    PlainFace faces[LANES];
    const void *rows[LANES];
    FOR_LANES (lane)
        rows[lane] = &faces[__builtin_ctz(mask_bits(plain))];
    FOR_ACTIVE (lane, plain)
        read_plain_face(d, surface, lane, &faces[lane]), rows[lane] = &faces[lane];
    PlainFaceLanes face;
    for (int first = 0; first < 5 * ROW; first += ROW)
        load_rows(rows, first, (Real *)&face + first);

    Vec3 across_v = cross(face.v, surface->normal), across_u = cross(surface->normal, face.u);
    Real inverse = 1 / dot(face.u, across_v);
    Real a = clamp(dot(face.offset, across_v) * inverse, 0, 1);
    Real b = minimum(at_least(dot(face.offset, across_u) * inverse, 0),
                     1 - masked(~has(surface->flags, SHAPE_PARALLELOGRAMS), a));
    const Vec2 *t = face.uvs;
    *uv = (Vec2){madd(a, t[1].x - t[0].x, madd(b, t[2].x - t[0].x, t[0].x)),
                 madd(a, t[1].y - t[0].y, madd(b, t[2].y - t[0].y, t[0].y))};
    Vec3 own =
        madd3(face.normals[2], b, madd3(face.normals[1], a, scale(face.normals[0], 1 - a - b)));
    const Vec3 *m = face.normal_matrix;
    Vec3 normal = {dot(m[0], own), dot(m[1], own), dot(m[2], own)};
    Real size = largest(absolute3(normal));
    normal = normalize(scale(normal, times_sign(1 / size, dot(normal, surface->normal))));
    return select3((size > 1e-36F) & (size < 1e36F), normal, surface->normal);
}
