/* What a light's sampling function takes and gives.

   LightSample NAME_sample(const Sampling *sampling, const LightDraw *draw, Vec3 from)
       One direction from the point `from` towards the light that was drawn. */
#pragma once

#include "scene/emission.h"
#include "truth/sampling/light_choice.h"

/* The distributions that each lane samples the sky by. Without `cells`, it is an even sky's. */
typedef struct {
    const GridTables *cells;
    GridTables tiles;
    Int table;
} SkyChoice;

typedef struct {
    Choice choice; /* An entry of the kind's list. `choice.rest` and `bits.y` pick a point of it. */
    Bits2 bits;
    SkyChoice sky;
} LightDraw;

INLINE Vec2 point_numbers(const LightDraw *draw) {
    return (Vec2){draw->choice.rest, unit_interval(draw->bits.y)};
}

typedef struct {
    Vec3 direction;
    Real clear;    /* How far a shadow ray must get: to just short of the light. */
    Rgb radiance;  /* Or the irradiance, from a delta light. 0 if there is no sample. */
    Real pdf;      /* By solid angle, the choice included. The choice's alone, for a delta light. */
    Mask is_delta; /* No ray can hit it. */
} LightSample;

typedef struct {
    Vec3 corner, u, v, normal;
    Rgb color;
    Real area, ray_offset, radius;
    Int shape, face, emitter, flags;
    Real strength;
    Real tube_radius;
} PrimitiveLanes;

INLINE void load_primitives(const Sampling *sampling, int kind, Int index,
                            PrimitiveLanes *primitive) {
    load_records(sampling->lists[kind].primitives, sizeof(LightPrimitive), index, 3 * ROW,
                 primitive);
}

INLINE Vec3 centre_of(const PrimitiveLanes *primitive) {
    Real middle = select_real(has(primitive->flags, SHAPE_PARALLELOGRAMS | SHAPE_CYLINDER),
                              real((float)centroid_weight(SHAPE_PARALLELOGRAMS)),
                              real((float)centroid_weight(0)));
    return madd3(add(primitive->u, primitive->v), middle, primitive->corner);
}

/* The point `position` of an emitting surface, whose front faces `normal` there, from one side. */
INLINE SurfacePoint light_surface(const PrimitiveLanes *primitive, Vec3 position, Vec3 normal,
                                  Mask back) {
    return (SurfacePoint){position,
                          negate_where(back, normal),
                          primitive->ray_offset,
                          primitive->shape,
                          primitive->face,
                          {0},
                          .flags = primitive->flags | (back & SHAPE_BACK)};
}

/* Completes the sample of a surface's point, which lies `distance` along `direction`. */
INLINE LightSample surface_sample(const Scene *scene, const PrimitiveLanes *primitive,
                                  Vec3 position, Vec3 normal, Vec3 direction, Real distance,
                                  Real pdf) {
    Real cosine = dot(normal, direction);
    SurfacePoint surface = light_surface(primitive, position, normal, cosine > 0);
    Mask valid = (pdf > 0) & (pdf < 1e30F) & (distance > 0) & (distance < FAR);
    Rgb radiance = emitted(scene, primitive->emitter, primitive->color, &surface, negate(direction),
                           distance, valid);
    radiance = exposed_radiance(scene, &surface, negate(direction), radiance);
    Real gap =
        madd(distance, real(16 * ROUNDOFF), surface.ray_offset) / at_least(absolute(cosine), TINY);
    return (LightSample){direction, distance - gap, radiance, pdf, {0}};
}

/* The pdf by solid angle of a point drawn evenly from `area`: docs/theory.md, equation 4. */
INLINE Real pdf_area_to_solid_angle(Real area, Real distance, Real cosine) {
    return square(distance) / at_least(area * absolute(cosine), TINY);
}
