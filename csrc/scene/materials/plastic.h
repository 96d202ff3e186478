/* A matte base under a clear coat, as Mitsuba 3 defines it.
   Parameters: diffuse (3), ior, microfacets (4), specular (3), whether it is nonlinear, the coat's
   internal reflectance. A rough coat has a table of its transmittance, by cosine. */
#pragma once

#include "scene/material_point.h"
#include "scene/materials/fresnel.h"

#define COAT_TABLE_SIZE 64

INLINE Real coat_fresnel(const MaterialPoint *m, Real cosine) {
    return fresnel_dielectric(cosine, m->parameters[3], mask_of(false));
}

static inline Real coat_transmittance(const MaterialPoint *m, Mask smooth, Real cosine) {
    Real sharp = 1 - coat_fresnel(m, cosine);
    if (!any(~smooth)) return sharp;
    Real fraction;
    Int node = table_node(cosine, COAT_TABLE_SIZE, &fraction);
    return pick(smooth, sharp, lerp(table_entry(m, node), table_entry(m, node + 1), fraction));
}

/* The base's albedo, with the light that the coat turns back, as seen from outside the coat. */
INLINE Rgb plastic_base(const MaterialPoint *m) {
    Rgb diffuse = rgb_parameter(m, 0);
    Rgb returned = scale(pick3(m->parameters[11] != 0, diffuse, grey(real(1))), m->parameters[12]);
    Rgb albedo = {diffuse.x / (1 - returned.x), diffuse.y / (1 - returned.y),
                  diffuse.z / (1 - returned.z)};
    return scale(albedo, 1 / square(m->parameters[3]));
}

static inline Rgb plastic_value(const MaterialPoint *m, Vec3 wo, Vec3 wi) {
    Microfacet shape = microfacet_from(m->parameters + 4);
    Vec3 h = normalize(add(wo, wi));
    Real crossing =
        coat_transmittance(m, shape.smooth, wo.z) * coat_transmittance(m, shape.smooth, wi.z);
    Real coat = coat_fresnel(m, dot(wo, h)) * rough_reflection(&shape, wo, wi, h);
    return only3(wi.z > 0,
                 along(scale(plastic_base(m), crossing * (1 / PI)), rgb_parameter(m, 8), coat));
}

static inline void plastic_lobes(const MaterialPoint *m, Vec3 wo, Lobes *lobes) {
    Microfacet shape = microfacet_from(m->parameters + 4);
    Real entering = coat_transmittance(m, shape.smooth, wo.z);
    Rgb specular = rgb_parameter(m, 8);
    add_diffuse(lobes, entering * largest(rgb_parameter(m, 0)));
    add_reflection(lobes, &shape, at_least(1 - entering, 0.1F) * largest(specular),
                   scale(specular, coat_fresnel(m, wo.z)));
}
