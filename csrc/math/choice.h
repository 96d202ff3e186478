/* Drawing from the tables of distribution.h, over lanes. */
#pragma once

#include "math/distribution.h"
#include "math/random.h"

typedef struct {
    Int index;
    Real probability;
    Real rest; /* What the choice left of the random number: uniform in [0, 1). */
} Choice;

INLINE Uint total_at(const uint32_t *totals, Int index) {
    return (Uint)gather_int((const int32_t *)totals, index);
}

/* The number of steps from `low` to `high`, which may be 2^31 and so not fit an Int. */
INLINE Real steps_between(Uint low, Uint high) {
    return absolute(to_real((Int)(high - low)));
}

INLINE Real probability_of(const uint32_t *totals, Int index) {
    return steps_between(total_at(totals, index), total_at(totals, index + 1)) *
           (float)(1 / DISTRIBUTION_TOTAL);
}

#define SEARCH_WINDOW 32

/* How many of the totals after `first`, up to `count` of them, are at most `step`. Its loads do not
   wait for each other, as those of a binary search do. */
INLINE Int count_up_to(const uint32_t *totals, Int first, int32_t count, Uint step) {
    Int counts = {0};
    FOR_LANES (lane) {
        const uint32_t *own = totals + first[lane] + 1;
        unsigned below = 0;
        for (int32_t at = 0; at < count; at += LANES) {
            int32_t start = at + LANES > count ? count - LANES : at;
            Uint run;
            memcpy(&run, own + start, sizeof run);
            below |= mask_bits((Int)(run - (step[lane] + 1)) < 0) << start;
        }
        counts[lane] = __builtin_popcount(below);
    }
    return counts;
}

/* One of `count` entries, from the table that starts at `first` in each lane. */
INLINE Choice choose(const uint32_t *totals, Int first, int32_t count, Uint bits) {
    if (count == 1) return (Choice){{0}, real(1), unit_interval(bits)};
    Uint step = bits >> 1;
    Int index = first;
    int32_t left = count, window = count > LANES ? SEARCH_WINDOW + 1 : 1;
    for (; left > window; left -= left / 2)
        index += (left / 2) & (total_at(totals, index + left / 2) <= step);
    if (left > 1) index += count_up_to(totals, index, left - 1, step);
    Uint low = total_at(totals, index);
    Real steps = steps_between(low, total_at(totals, index + 1));
    return (Choice){index - first, steps * (float)(1 / DISTRIBUTION_TOTAL),
                    at_most((steps_between(low, step) + 0.5F) / steps, BELOW_ONE)};
}
