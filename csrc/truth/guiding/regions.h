/* Which region of a `LightGuide` a vertex is in. */
#pragma once

#include "truth/guiding/records.h"
#include "truth/sampling/light_choice.h"

/* `context` with the region of a vertex at `position`, if the guide has any. */
INLINE PackedContext in_region(const LightGuide *guide, Vec3 position, PackedContext context) {
    if (!guide->region_count) return context;
    Vec3 normal = context_normal(context);
    Int node = integer(1);
    for (int32_t nodes = 1; nodes < guide->region_count; nodes *= 2) {
        Int axis = GATHER(guide->splits, axis, node);
        Vec3 along = select3(has(axis, SPLIT_BY_NORMAL), normal, position);
        Real value =
            select_real(has(axis, 2), along.z, select_real(has(axis, 1), along.y, along.x));
        node = 2 * node - (value >= (Real)GATHER(guide->splits, value, node));
    }
    return context | (Int)((Uint)(node - guide->region_count + 1) << CONTEXT_REGION_SHIFT);
}
