/* Which light of a kind to sample: by power, or by a walk down the light tree. */
#pragma once

#include "math/choice.h"
#include "truth/sampling/tables.h"

/* What the choice knows of a vertex beside its position, in one word, so that the ray that leaves
   it can carry that along: its normal in three times seven bits, or one of these. Above that is its
   region (guiding/regions.h) counted from 1, or 0. */
typedef Int PackedContext;
enum {
    CONTEXT_NONE = 0,             /* Nothing: lights are picked by power. */
    CONTEXT_ALL_AROUND = 1 << 21, /* It takes light from both sides. */
    CONTEXT_REGION_SHIFT = 22,
};

INLINE PackedContext pack_context(Vec3 normal) {
    return CONTEXT_ALL_AROUND | (truncated(normal.x * 63) & 127) |
           (truncated(normal.y * 63) & 127) << 7 | (truncated(normal.z * 63) & 127) << 14;
}

/* It is 0 for a vertex that has none. */
INLINE Vec3 context_normal(PackedContext context) {
    Uint bits = (Uint)context;
    Vec3 steps = {to_real((Int)(bits << 25) >> 25), to_real((Int)(bits << 18) >> 25),
                  to_real((Int)(bits << 11) >> 25)};
    return scale(steps, real(1.0F / 63));
}

INLINE Int context_region(PackedContext context) {
    return (Int)((Uint)context >> CONTEXT_REGION_SHIFT);
}

typedef struct {
    Vec3 centre;
    Real radius;
    Vec3 axis;
    Real normal_spread;
} LightNodeLanes;

typedef struct {
    Vec3 position, normal;
    Real slack; /* Covers the normal's rounding, or makes its side not matter. */
} LightSampleContext;

INLINE LightSampleContext unpack_context(Vec3 position, PackedContext context) {
    return (LightSampleContext){
        position, context_normal(context),
        select_real(has(context, CONTEXT_ALL_AROUND - 1), real(0.03F), real(1))};
}

/* Power times two cosines over distance². Each cosine is a bound, so 0 means that no light comes.
 */
INLINE Real importance(const LightNodeLanes *node, const LightSampleContext *at) {
    Vec3 offset = sub(node->centre, at->position);
    Real distance2 = at_least(dot(offset, offset), 1e-18F), inverse = 1 / square_root(distance2);
    Real power = length(node->axis), width = node->radius * inverse;
    Real sent = minimum(
        madd(node->normal_spread + width + 1e-3F, power, -dot(node->axis, offset) * inverse),
        power);
    Real received = clamp(madd(dot(at->normal, offset), inverse, width + at->slack), 0, 1);
    return at_least(sent, 0) * received / madd(node->radius, 0.25F * node->radius, distance2);
}

/* The probability of the first child of each lane's node. */
INLINE Real first_child_share(const LightTree *tree, Int node, const LightSampleContext *at) {
    LightNodeLanes children[2];
    load_records(tree->nodes, sizeof(LightNode[2]), node, 2 * ROW, children);
    Real first = importance(&children[0], at), second = importance(&children[1], at);
    /* Where neither gives light, any child will do that is not empty. The second never is. */
    return masked(first > 0, first / (first + second));
}

static inline Choice descend(const LightTree *tree, const LightSampleContext *at, Uint bits) {
    Int node = integer(1);
    Real probability = real(1), used = real(1), u = unit_interval(bits);
    for (int level = 0; level < tree->depth; level++) {
        Real first = first_child_share(tree, node, at);
        Mask second = u >= first;
        Real share = select_real(second, 1 - first, first);
        u = at_most((u - masked(second, first)) / share, BELOW_ONE);
        node = 2 * node - second;
        probability *= share, used *= share;
        /* Each choice uses up some of the number's 24 bits. A new one is taken before half are
         * gone. */
        Mask worn = used < 0x1p-10F;
        if (!any(worn)) continue;
        u = select_real(worn, unit_interval(mix(bits + (uint32_t)level * GOLDEN_32)), u);
        used = select_real(worn, real(1), used);
    }
    return (Choice){gather_int(tree->primitive_at, node - (1 << tree->depth)), probability, u};
}

static inline Real probability_in_tree(const LightTree *tree, const LightSampleContext *at,
                                       Int primitive) {
    Int leaf = gather_int(tree->leaf_of, primitive) + (1 << tree->depth);
    Real probability = real(1);
    for (int below = tree->depth - 1; below >= 0; below--) {
        Real first = first_child_share(tree, leaf >> (below + 1), at);
        probability *= select_real(has(leaf >> below, 1), 1 - first, first);
    }
    return probability;
}

INLINE Choice choose_by_power(const LightList *list, Uint bits) {
    return choose(list->totals, integer(0), list->count, bits);
}

/* `context` is CONTEXT_NONE in all lanes or in none. */
INLINE Choice choose_light(const LightList *list, Vec3 from, PackedContext context, Uint bits) {
    if (!list->tree.nodes || context[0] == CONTEXT_NONE) return choose_by_power(list, bits);
    LightSampleContext at = unpack_context(from, context);
    return descend(&list->tree, &at, bits);
}

/* The probability with which `choose_light` picks `index`. */
INLINE Real light_probability(const LightList *list, Vec3 from, PackedContext context, Int index,
                              Mask active) {
    if (list->count == 1) return real(1);
    Real by_power = probability_of(list->totals, index);
    if (!list->tree.nodes || !any(active & (context != CONTEXT_NONE))) return by_power;
    LightSampleContext at = unpack_context(from, context);
    return select_real(context == CONTEXT_NONE, by_power,
                       probability_in_tree(&list->tree, &at, index));
}
