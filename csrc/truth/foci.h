/* Extra rays towards a few places through which much of the image's light arrives: a gap, a window,
   a lit patch, a lamp's image in a polished plate. The idea of guiding by such points is from Rath,
   Yazici and Slusallek 2023, "Focal Path Guiding for Light Transport Simulation".

   Here the rays are branches beside the BSDF's own sample, and share its light by the balance
   heuristic. So no weight exceeds the BSDF's, however badly the foci are placed. */
#pragma once

#include "math/warps.h"
#include "truth/work.h"

/* In a narrower lobe, floats could not place a direction as exactly as its density needs. */
#define SMALLEST_SPREAD 1e-5F

/* A focus from one point, in the space where it is round. The density of a direction falls as
   1 / (drop + spread)², where `drop` is 1 - its cosine to the axis. */
typedef struct {
    Vec3 axis;
    Real distance, spread;
} FocusLobe;

typedef struct {
    const Foci *foci;
    Mask active; /* The lanes that may send a branch. `lobes` are set only if any does. */
    FocusLobe lobes[MOST_FOCI];
} FociView;

INLINE Vec3 times_matrix(const float m[3][3], Vec3 v) {
    return (Vec3){dot(vec3(m[0]), v), dot(vec3(m[1]), v), dot(vec3(m[2]), v)};
}

INLINE FocusLobe lobe_of(const Focus *focus, Vec3 from) {
    Vec3 offset = times_matrix(focus->squeeze, sub(vec3(focus->centre), from));
    offset.z += times_sign(real(1e-9F), offset.z); /* At the very centre, any axis will do. */
    Real distance = length(offset), inverse = 1 / distance;
    return (FocusLobe){scale(offset, inverse), distance,
                       clamp(square(focus->radius * inverse), SMALLEST_SPREAD, 100)};
}

INLINE void view_foci(const Foci *foci, Vec3 from, Mask active, FociView *view) {
    view->foci = foci, view->active = active;
    for (int i = 0; any(active) && i < foci->count; i++)
        view->lobes[i] = lobe_of(&foci->list[i], from);
}

/* By solid angle in the world. `squeeze` keeps volume, so its Jacobian is 1 / |squeezed|³. */
INLINE Real lobe_density(const FocusLobe *lobe, Vec3 squeezed) {
    Real length2 = dot(squeezed, squeezed), length = square_root(length2);
    Vec3 miss = along(squeezed, lobe->axis, -length);
    return (1 / (4 * PI)) * lobe->spread * (2 + lobe->spread) * length /
           square(mul_add(lobe->spread, length2, 0.5F * dot(miss, miss)));
}

/* A branch is kept in proportion to the BSDF's density, and always from that of a uniform
   hemisphere on. This is its chance over that density. */
INLINE Real keeping_per_density(Real by_bsdf) {
    return 1 / at_least(by_bsdf, 1 / (2 * PI));
}

/* How many times more rays leave in this direction than the BSDF alone would send. */
INLINE Real focal_gain(const FociView *view, Vec3 direction, Real by_bsdf) {
    if (!any(view->active)) return real(1);
    Real sum = {0};
    for (int i = 0; i < view->foci->count; i++) {
        const Focus *focus = &view->foci->list[i];
        sum +=
            focus->chance * lobe_density(&view->lobes[i], times_matrix(focus->squeeze, direction));
    }
    return 1 + only(view->active & (by_bsdf > 0), sum * keeping_per_density(by_bsdf));
}

/* The foci's chances lie end to end from 0, and `u.x` is a place within them. */
static inline Vec3 sample_foci(const FociView *view, Vec2 u) {
    const Foci *foci = view->foci;
    FocusLobe lobe = view->lobes[0];
    Real part = {0};
    Int picked = {0};
    for (int i = 0; i < foci->count; i++) {
        Mask reached = u.x >= 0;
        picked = pick_int(reached, integer(i), picked);
        part = pick(reached, at_most(u.x / foci->list[i].chance, BELOW_ONE), part);
        lobe.axis = pick3(reached, view->lobes[i].axis, lobe.axis);
        lobe.spread = pick(reached, view->lobes[i].spread, lobe.spread);
        u.x -= foci->list[i].chance;
    }
    Real drop = 2 * lobe.spread * part / (lobe.spread + 2 * (1 - part));
    Frame frame = frame_around(lobe.axis);
    Vec3 round = to_world(&frame, direction_from_drop(drop, u.y)), direction = round;
    for (int i = 0; i < foci->count; i++)
        direction = pick3(picked == i, times_matrix(foci->list[i].stretch, round), direction);
    return normalize(direction);
}
