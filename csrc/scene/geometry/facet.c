#include "scene/geometry/facet.h"

#include "math/constants.h"

Double3 round_extent(const Description *d, const Shape *shape) {
    if (shape->flags & SHAPE_DISC) {
        Span s = span_of(d, shape, 0);
        return d3_scale((Double3){hypot(s.u.x, s.v.x), hypot(s.u.y, s.v.y), hypot(s.u.z, s.v.z)},
                        0.5);
    }
    Double3 a = cylinder_axis(shape), rim = {hypot(a.y, a.z), hypot(a.z, a.x), hypot(a.x, a.y)};
    return d3_madd(d3_abs(a), shape->half_length, d3_scale(rim, shape->radius));
}

/* Each coordinate is rounded in proportion to its size, and only its part along the normal can move
   a point across the plane. So a vast, level floor needs no larger an offset than a small one. */
static double offset_scale(const Shape *shape, const Span *span, Double3 normal) {
    Double3 b = d3_add(span->corner, span->u), c = d3_add(span->corner, span->v);
    Double3 reach = d3_max(d3_abs(span->corner), d3_max(d3_abs(b), d3_abs(c)));
    if (shape->flags & SHAPE_PARALLELOGRAMS) reach = d3_max(reach, d3_abs(d3_add(b, span->v)));
    double size = reach.x + reach.y + reach.z;
    /* Embree turns the ray into an instance's own space, which mixes the axes. */
    if (shape->prototype >= 0) return size + 2 * d3_length(d3(shape->position));
    return d3_dot(d3_abs(normal), reach) + size * 0x1p-20;
}

void facet_of(const Description *d, int32_t index, int32_t face, Facet *facet) {
    const Shape *shape = &d->shapes[index];
    *facet = (Facet){.shape = index,
                     .face = face,
                     .material = shape->material,
                     .kind = d->materials[shape->material].kind,
                     .emitter = shape->emitter,
                     .flags = shape->flags};
    if ((shape->flags & SHAPE_TOUCHES) && !d->touching[owner_of(d, index)][face])
        facet->flags &= ~SHAPE_TOUCHES;
    if (shape->face_count == 0) {
        d3_store(d3(shape->position), facet->anchor);
        facet->radius = shape->radius, facet->level = shape->power;
        facet->ray_offset =
            OFFSET_ROUNDINGS * ROUNDOFF *
            (shape->radius + shape->half_length + (float)d3_length(d3(shape->position)));
        if (shape->flags & SHAPE_CYLINDER) {
            d3_store(cylinder_axis(shape), facet->normal);
            facet->level = shape->half_length;
        }
        return;
    }
    Span span = span_of(d, shape, face);
    Double3 across = d3_cross(span.u, span.v), normal = d3_unit(across, (Double3){0, 0, 1});
    double middle = centroid_weight(shape->flags);
    if (shape->flags & SHAPE_MIRRORED) normal = d3_scale(normal, -1);
    d3_store(normal, facet->normal);
    facet->level = (float)d3_dot(normal, span.corner);
    d3_store(d3_madd(d3_add(span.u, span.v), middle, span.corner), facet->anchor);
    double longest2 = larger(d3_dot(span.u, span.u), d3_dot(span.v, span.v));
    if (!(shape->flags & SHAPE_PARALLELOGRAMS))
        longest2 = larger(longest2, d3_dot(d3_sub(span.u, span.v), d3_sub(span.u, span.v)));
    facet->core = (float)(middle * sqrt(d3_dot(across, across) / (longest2 + TINY)));
    facet->ray_offset = OFFSET_ROUNDINGS * ROUNDOFF * (float)offset_scale(shape, &span, normal);
}
