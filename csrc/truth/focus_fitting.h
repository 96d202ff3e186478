/* The loops over a survey's steps with which gtlab/truth/tuning/foci.py fits foci to them.
   Each table has a row for each focus, and a column for each step. */
#pragma once

#include "truth/foci.h"

typedef struct {
    Vec3 origin, direction;
    Real keeping, unused;
} StepLanes;

/* Lanes past the last step repeat it. */
INLINE Int load_steps(const Step *steps, int32_t count, int32_t first, StepLanes *step) {
    Int index = lane_numbers() + first;
    index = pick_int(index < count, index, integer(count - 1));
    load_records(steps, sizeof(Step), index, ROW, step);
    return index;
}

/* What each focus, at a chance of 1, would add to each step's gain. */
static void weigh_foci(const Foci *foci, const Step *steps, int32_t count, float *gains) {
    for (int32_t first = 0; first < count; first += LANES) {
        StepLanes step;
        Int index = load_steps(steps, count, first, &step);
        for (int32_t i = 0; i < foci->count; i++) {
            const Focus *focus = &foci->list[i];
            FocusLobe lobe = lobe_of(focus, step.origin);
            Real gain =
                step.keeping * lobe_density(&lobe, times_matrix(focus->squeeze, step.direction));
            FOR_LANES (lane)
                gains[(size_t)i * (size_t)count + (size_t)index[lane]] = gain[lane];
        }
    }
}

INLINE void add_outer_product(Vec3 rows[3], Vec3 v, Real weight) {
    rows[0] = along(rows[0], v, weight * v.x);
    rows[1] = along(rows[1], v, weight * v.y);
    rows[2] = along(rows[2], v, weight * v.z);
}

/* The expectation step of EM, as if a ray were aimed at a point drawn from Student's distribution
   of two degrees of freedom around the focus. How far along the ray that point lies is unknown. */
static void gather_focus(const Focus *focus, const Step *steps, int32_t count, const float *weights,
                         FocusMoments *moments) {
    struct {
        Real mass;
        Vec3 first, second[3], lengthwise[3];
    } sums = {0};
    for (int32_t first = 0; first < count; first += LANES) {
        StepLanes step;
        Int index = load_steps(steps, count, first, &step);
        Real weight =
            only(lane_numbers() < count - first, (Real)gather_int((const int32_t *)weights, index));
        FocusLobe lobe = lobe_of(focus, step.origin);
        Vec3 way = normalize(times_matrix(focus->squeeze, step.direction));
        Real distance = lobe.distance / focus->radius, drop = drop_between(way, lobe.axis);
        /* The likeliest point is past the nearest, as a cone of rays holds more volume far out. */
        Real nearest = distance * (1 - drop),
             likeliest = 0.5F * (nearest + square_root(square(nearest) + 8));
        Vec3 point = along(scale(lobe.axis, -distance), way, likeliest);
        Real mass = weight / (1 + drop / lobe.spread);
        sums.mass += mass, sums.first = along(sums.first, point, mass);
        add_outer_product(sums.second, point, mass);
        add_outer_product(sums.lengthwise, way, weight);
    }
    enum { FIELDS = sizeof(FocusMoments) / sizeof(float) };
    _Static_assert(sizeof sums == FIELDS * sizeof(Real), "FocusMoments");
    float totals[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        totals[i] = sum_of_lanes(((const Real *)&sums)[i]);
    memcpy(moments, totals, sizeof totals);
}
