/* Materials at surface points: their parameters, shading frame, value and lobes. */
#pragma once

#include "scene/shading/components.h"
#include "scene/shading/material_kinds.h"
#include "scene/shading/normal_rules.h"
#include "scene/shading/plain_faces.h"

#include "scene/materials/conductor.h"
#include "scene/materials/custom.h"
#include "scene/materials/dielectric.h"
#include "scene/materials/diffuse.h"
#include "scene/materials/diffuse_transmission.h"
#include "scene/materials/disney.h"
#include "scene/materials/layered.h"
#include "scene/materials/metallic_roughness.h"
#include "scene/materials/meter.h"
#include "scene/materials/mix.h"
#include "scene/materials/oren_nayar.h"
#include "scene/materials/pbrt/coated_conductor.h"
#include "scene/materials/pbrt/coated_diffuse.h"
#include "scene/materials/pbrt/substrate.h"
#include "scene/materials/pbrt/uber.h"
#include "scene/materials/phong.h"
#include "scene/materials/plastic.h"
#include "scene/materials/principled.h"
#include "scene/materials/unlit.h"
#include "scene/materials/ward.h"

/* `kind` is passed beside `m` so that a caller who knows it at compile time pays for no switch. */
INLINE Rgb material_value(int kind, const MaterialPoint *m, Vec3 wo, Vec3 wi) {
    switch (kind) {
#define X(name)                                                                                    \
    case MATERIAL_##name:                                                                          \
        return name##_value(m, wo, wi);
        MATERIAL_KINDS(X)
#undef X
    default:
        return grey(real(0));
    }
}

INLINE void material_lobes(int kind, const MaterialPoint *m, Vec3 wo, Lobes *lobes) {
    lobes->present = 0, lobes->gloss_count = 0;
    switch (kind) {
#define X(name)                                                                                    \
    case MATERIAL_##name:                                                                          \
        name##_lobes(m, wo, lobes);                                                                \
        break;
        MATERIAL_KINDS(X)
#undef X
    default:
        break;
    }
}

/* Fills in `m->parameters` from `m->rows`. */
INLINE void load_parameters(int kind, MaterialPoint *m) {
#define X(name) name##_PARAMETER_COUNT,
    static const int counts[] = {MATERIAL_KINDS(X)};
#undef X
    for (int first = 0; first < counts[kind]; first += ROW)
        load_rows(m->rows, first, m->parameters + first);
}

typedef struct {
    Vec3 normal, tangent;
    Real opacity, unused;
} DetailLanes;

/* A material at a surface. It points into itself, so it must not be copied. */
typedef struct {
    MaterialPoint material;
    Frame frame;  /* Its z is the shading normal, on the side of the surface's normal. */
    Real opacity; /* Set where the shape is translucent. */
    bool has_rules;
    NormalRules rules; /* Set if it has. */
    Detail details[LANES];
} Shading;

static inline void add_details(const Scene *scene, const SurfacePoint *surface, Mask detailed,
                               Mask turned, Shading *shading) {
    const Description *d = &scene->description;
    Mask plain = detailed & has(surface->flags, SHAPE_PLAIN), rest = detailed & ~plain;
    DetailLanes detail = {surface->normal, .opacity = real(1)};
    if (any(plain)) {
        Vec2 uv;
        detail.normal =
            select3(plain, interpolate_plain_faces(d, surface, plain, &uv), detail.normal);
        FOR_ACTIVE (lane, plain) {
            const Material *material = &d->materials[surface->material[lane]];
            if (!material->textured_count) continue;
            Coordinates own = {{{uv.x[lane], uv.y[lane]}}};
            textured_parameters(d, material, &own, shading->details[lane].parameters);
            shading->material.rows[lane] = &shading->details[lane];
        }
    }
    if (any(rest)) {
        const void *rows[LANES];
        FOR_LANES (lane)
            rows[lane] = &shading->details[__builtin_ctz(mask_bits(rest))];
        FOR_ACTIVE (lane, rest) {
            FacePoint point = face_point_of(surface, lane, surface->material[lane]);
            point.is_turned = turned[lane];
            detail_at(d, &point, &shading->details[lane]);
            shading->material.rows[lane] = rows[lane] = &shading->details[lane];
        }
        DetailLanes own;
        load_rows(rows, MAX_PARAMETERS, &own);
        detail.normal = select3(rest, own.normal, detail.normal);
        detail.tangent = masked3(rest, own.tangent);
        detail.opacity = select_real(rest, own.opacity, real(1));
    }
    shading->frame = frame_with_tangent(detail.normal, detail.tangent);
    shading->opacity = detail.opacity;
}

/* Whether a kind's value is an estimate, which needs a `seed`. */
INLINE bool is_estimated(int kind) {
    return kind == MATERIAL_coated_diffuse || kind == MATERIAL_coated_conductor;
}

INLINE void shade_turned(const Scene *scene, int kind, const SurfacePoint *surface, Mask active,
                         Mask turned, Shading *shading) {
    MaterialPoint *m = &shading->material;
    m->scene = scene, m->kind = kind, m->index = surface->material, m->muted = 0;
    m->surface = surface, shading->has_rules = false;
    m->active = active, m->inside = has(surface->flags, SHAPE_BACK);
    m->black = is_black_side(surface->flags, m->inside);
    FOR_LANES (lane)
        m->rows[lane] = scene->description.materials[surface->material[lane]].parameters;
    Mask detailed = active & has(surface->flags, SHAPE_DETAILED);
    if (any(detailed))
        add_details(scene, surface, detailed, turned, shading);
    else
        shading->frame = frame_around(surface->normal), shading->opacity = real(1);
    load_parameters(kind, m);
    if (kind == MATERIAL_dielectric) dielectric_set_eta(m, surface->eta);
    if (kind == MATERIAL_layered) layered_set_eta(m, surface->eta);
    if (kind == MATERIAL_disney) disney_set_eta(m, surface->eta);
    if (kind == MATERIAL_uber) uber_set_eta(m, surface->eta);
    Vec3 p = surface->position;
    if (is_estimated(kind)) m->seed = mix((Uint)p.x + mix((Uint)p.y + mix((Uint)p.z)));
}

/* Every lane of `surface` names a material, and those of the active lanes are of this `kind`, which
   is no mix. `surface` must outlive `shading`. To scatter light, `face_viewer` must follow, or
   `find_normal_rules` and `turn_normals`. */
INLINE void shade(const Scene *scene, int kind, const SurfacePoint *surface, Mask active,
                  Shading *shading) {
    shade_turned(scene, kind, surface, active, mask_of(false), shading);
}

/* A meter takes its shape's shading normal, and none of its material. */
INLINE bool may_have_rules(const Shading *shading) {
    return shading->material.scene->has_normal_rules && shading->material.kind != MATERIAL_meter;
}

OUT_OF_LINE void find_normal_rules(Shading *shading) {
    const MaterialPoint *m = &shading->material;
    Vec3 plain = shading->frame.z;
    NormalRules rules = {.unturned = {real(0), real(0), real(1)}};
    FOR_ACTIVE (lane, m->active & has(m->surface->flags, SHAPE_DETAILED)) {
        const Material *material = &m->scene->description.materials[m->index[lane]];
        rules.flips[lane] = -(material->flips_hidden_normals != 0);
        rules.shadows[lane] = -(material->shadows_bumps != 0);
        if (rules.flips[lane] | rules.shadows[lane])
            load_lane(&plain, lane, shading->details[lane].plain_normal);
    }
    rules.plain = to_local(&shading->frame, plain);
    shading->rules = rules, shading->has_rules = any(rules.flips | rules.shadows);
}

/* Shades the `turned` lanes again, with their turned normals. */
OUT_OF_LINE void turn_normals(Shading *shading, Mask turned) {
    if (!any(turned)) return;
    const MaterialPoint *m = &shading->material;
    Vec3 unturned = shading->frame.z;
    shade_turned(m->scene, m->kind, m->surface, m->active, turned, shading);
    find_normal_rules(shading);
    shading->rules.turned = turned;
    shading->rules.unturned =
        select3(turned, to_local(&shading->frame, unturned), shading->rules.unturned);
}

/* Applies the materials' rules for mapped normals, given the world direction to the viewer. */
INLINE void face_viewer(Shading *shading, Vec3 viewer) {
    if (!may_have_rules(shading)) return;
    find_normal_rules(shading);
    turn_normals(shading, sees_turned(&shading->rules, to_local(&shading->frame, viewer)));
}

/* The share of light that meets the material, in lanes that `shade` found translucent. */
static inline Rgb opacity_by_channel(const SurfacePoint *surface, const Shading *shading,
                                     Mask active) {
    const MaterialPoint *m = &shading->material;
    Rgb color = grey(real(1));
    FOR_ACTIVE (lane, active & has(surface->flags, SHAPE_DETAILED)) {
        float rgb[3];
        opacity_color_at(&m->scene->description, m->index[lane], &shading->details[lane].uv, rgb);
        load_lane(&color, lane, rgb);
    }
    return scale(color, shading->opacity);
}
