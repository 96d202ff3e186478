/* Starting particles at the lights. `uv` is a point of a root's unit square, and maps to:

   - a direction in the cone of a point light, or of a sphere that has its own root, as
   `sample_cone` does in the root's frame;
   - a point of a square across a distant light's direction, x along the root's tangent;
   - a direction from an emitting surface, by the cosine.

   emission_roots.c inverts the first two. */
#pragma once

#include "scene/transmittance.h"
#include "truth/sampling/emission_roots.h"
#include "truth/sampling/lights.h"

typedef struct {
    Int kind, index;
    Real extent;
    Vec3 axis, tangent, centre;
    Int unused[4];
} EmissionRootLanes;

typedef struct {
    Vec3 origin, direction;
    Rgb power; /* If `uv` were uniform, and this the only particle. */
    Real inverse_range;
} Particle;

static inline Particle emit_from_surface(const Sampling *sampling, int kind,
                                         const EmissionRootLanes *root, const LightDraw *draw,
                                         Vec2 uv) {
    PrimitiveLanes primitive;
    load_primitives(sampling, kind, draw->choice.index, &primitive);
    Vec2 u = point_numbers(draw);
    Vec3 normal = kind == LIGHT_sphere ? sample_cone(real(2), u) : primitive.normal;
    /* Such a sphere's point is drawn after the direction, evenly over its outline. */
    Mask aimed = mask_of(kind == LIGHT_sphere) & (root->index >= 0);
    Vec3 aim = normal;
    if (any(aimed)) {
        Frame cone = frame_with_tangent(root->axis, root->tangent);
        aim = to_world(&cone, sample_cone(root->extent, uv));
        Frame outline = frame_around(aim);
        normal = select3(aimed, to_world(&outline, sample_cosine(u)), normal);
    }
    Vec3 position = kind == LIGHT_sphere ? madd3(normal, primitive.radius, primitive.corner)
                                         : polygon_point(&primitive, u);
    Mask tube = has(primitive.flags, SHAPE_CYLINDER);
    if (any(tube)) {
        Vec3 on_tube, outward;
        cylinder_point(&primitive, u, &on_tube, &outward);
        position = select3(tube, on_tube, position), normal = select3(tube, outward, normal);
    }
    Mask both = has(primitive.flags, SHAPE_EMITS_FRONT) & has(primitive.flags, SHAPE_EMITS_BACK);
    Mask back = select_int(both, uv.y >= 0.5F, has(primitive.flags, SHAPE_EMITS_BACK));
    Real sides = select_real(both, real(2), real(1));
    SurfacePoint surface = light_surface(&primitive, position, normal, back);
    Frame frame = frame_around(surface.normal);
    Vec3 direction =
        select3(aimed, aim, to_world(&frame, sample_cosine((Vec2){uv.x, uv.y * sides})));
    sides = select_real(aimed, root->extent / 2, sides);
    Rgb radiance = emitted(sampling->scene, primitive.emitter, primitive.color, &surface, direction,
                           real(0), mask_of(true));
    radiance = exposed_radiance(sampling->scene, &surface, direction, radiance);
    return (Particle){spawn_origin(&surface, mask_of(false)), direction,
                      scale(radiance, PI * primitive.area * sides / draw->choice.probability),
                      load_emitters(sampling->scene, primitive.emitter).inverse_range};
}

static inline Particle emit_from_point(const Sampling *sampling, const EmissionRootLanes *root,
                                       Choice choice, Vec2 uv) {
    EmitterLanes light = point_emitters(sampling, choice.index);
    Frame frame = frame_with_tangent(root->axis, root->tangent);
    Vec3 direction = to_world(&frame, sample_cone(root->extent, uv));
    Real share =
        beam_profile(&light, direction, real(0)) * 2 * PI * root->extent / choice.probability;
    return (Particle){light.position, direction,
                      scale(beam_color(sampling->scene, &light, direction), share),
                      light.inverse_range};
}

/* It starts just outside the sphere that the square covers, where its position is most exact, with
   what the rest of the scene has let through. */
static inline Particle emit_from_afar(const Sampling *sampling, Interiors *interiors, int kind,
                                      const EmissionRootLanes *root, const LightDraw *draw, Vec2 uv,
                                      Mask active) {
    LightSample light = sample_light(sampling, kind, draw, root->centre);
    Frame frame = frame_with_tangent(light.direction, root->tangent);
    Vec3 offset = scale((Vec3){2 * uv.x - 1, 2 * uv.y - 1, real(1.01F)}, root->extent);
    Ray back = {add(root->centre, to_world(&frame, offset)), light.direction, real(0), real(FAR)};
    active &= light.pdf > 0;
    Rgb arriving =
        mul(light.radiance,
            transmittance(sampling->scene, interiors, &back,
                          locate(sampling->scene, interiors, &back, active), active, SHAPE_ADDED));
    return (Particle){back.origin, negate(light.direction),
                      masked3(active, scale(arriving, square(2 * root->extent) / light.pdf)),
                      real(0)};
}

/* `index` becomes the place of each one's light in the list of its kind. */
static inline Particle emit_particles(const Sampling *sampling, Interiors *interiors,
                                      const EmissionRootLanes *root, Bits2 bits, Vec2 uv,
                                      Int *index) {
    Particle all = {0};
    *index = integer(0);
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++) {
        Mask alike = root->kind == kind, named = alike & (root->index >= 0);
        if (!any(alike)) continue;
        Choice choice = choose_by_power(&sampling->lists[kind], bits.x);
        choice = (Choice){select_int(named, root->index, choice.index),
                          select_real(named, real(1), choice.probability),
                          select_real(named, unit_interval(bits.x), choice.rest)};
        *index = select_int(alike, choice.index, *index);
        LightDraw draw = {choice, bits, sky_choice(sampling, false, NULL, integer(CONTEXT_NONE))};
        Particle one = kind < LIGHT_point ? emit_from_surface(sampling, kind, root, &draw, uv)
                       : kind == LIGHT_point
                           ? emit_from_point(sampling, root, choice, uv)
                           : emit_from_afar(sampling, interiors, kind, root, &draw, uv, alike);
        all = (Particle){select3(alike, one.origin, all.origin),
                         select3(alike, one.direction, all.direction),
                         select3(alike, one.power, all.power),
                         select_real(alike, one.inverse_range, all.inverse_range)};
    }
    return all;
}
