/* What a light's sampling function takes and gives.

   LightSample NAME_sample(const Sampling *sampling, const LightDraw *draw, Vec3 from)
       One direction from the point `from` towards the light that was drawn. */
#pragma once

#include "scene/emission.h"
#include "truth/light_choice.h"

typedef struct {
    Choice choice; /* An entry of the kind's list. `choice.rest` and `bits.y` pick a point of it. */
    Bits2 bits;
    bool plain; /* Whether the sky is sampled by its radiance. */
} LightDraw;

INLINE Vec2 point_numbers(const LightDraw *draw) {
    return (Vec2){draw->choice.rest, unit_interval(draw->bits.y)};
}

typedef struct {
    Vec3 direction;
    Real clear;   /* How far a shadow ray must get: to just short of the light. */
    Rgb radiance; /* Or the irradiance, from a sharp light. 0 if there is no sample. */
    Real density; /* By solid angle, the choice included. The choice's alone, for a sharp light. */
    Mask sharp;   /* No ray can hit it. */
} LightSample;

typedef struct {
    Vec3 corner, u, v, normal;
    Rgb color;
    Real area, lift, radius;
    Int shape, face, emitter, flags;
    Int unused[2];
} SourceLanes;

INLINE void load_sources(const Sampling *sampling, int kind, Int index, SourceLanes *source) {
    load_records(sampling->lists[kind].sources, sizeof(Source), index, 3 * ROW, source);
}

INLINE Vec3 centre_of(const SourceLanes *source) {
    Real middle =
        pick(has(source->flags, SHAPE_PARALLELOGRAMS),
             real((float)centroid_weight(SHAPE_PARALLELOGRAMS)), real((float)centroid_weight(0)));
    return along(source->corner, add(source->u, source->v), middle);
}

/* The point `position` of an emitting surface, whose front faces `normal` there, from one side. */
INLINE Site source_site(const SourceLanes *source, Vec3 position, Vec3 normal, Mask back) {
    return (Site){
        position, negate_where(back, normal),         source->lift, source->shape, source->face,
        {0},      source->flags | (back & SHAPE_BACK)};
}

/* Completes the sample of a surface's point, which lies `distance` along `direction`. */
INLINE LightSample surface_sample(const Scene *scene, const SourceLanes *source, Vec3 position,
                                  Vec3 normal, Vec3 direction, Real distance, Real density) {
    Real cosine = dot(normal, direction);
    Site site = source_site(source, position, normal, cosine > 0);
    Mask valid = (density > 0) & (density < 1e30F) & (distance > 0) & (distance < FAR);
    Rgb radiance =
        emitted(scene, source->emitter, source->color, &site, negate(direction), distance, valid);
    Real gap =
        mul_add(distance, real(16 * ROUNDOFF), source->lift) / at_least(absolute(cosine), TINY);
    return (LightSample){direction, distance - gap, radiance, density, {0}};
}

/* The density by solid angle of a point drawn evenly from `area`. */
INLINE Real area_density(Real area, Real distance, Real cosine) {
    return square(distance) / at_least(area * absolute(cosine), TINY);
}
