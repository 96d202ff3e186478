/* Multiple importance sampling between a light sample and the ray that continues a path (Veach and
   Guibas 1995; Pharr, Jakob and Humphreys 2023, equations 2.14 and 2.15). docs/theory.md,
   equations 6 and 7.

   Both pdfs are by solid angle at the same vertex. `pdf_light` includes the choice of the light,
   and `pdf_rays` is that of the BSDF's sample and any guided branch together. */
#pragma once

#include "math/elementary.h"
#include "truth/strategy.h"

/* A sky's tables are made for the balance heuristic. */
INLINE MisHeuristic heuristic_for(const Strategy *strategy, int kind) {
    return kind == LIGHT_sky && strategy->compensates_sky ? MIS_BALANCE : strategy->heuristic;
}

INLINE Real mis_weight_light(MisHeuristic heuristic, Real pdf_light, Real pdf_rays) {
    if (heuristic == MIS_LIGHT_ONLY) return masked(pdf_light > 0, real(1));
    Real ratio = pdf_rays / at_least(pdf_light, TINY);
    return 1 / (1 + (heuristic == MIS_POWER ? square(ratio) : ratio));
}

/* No light sample can stand in for a camera ray or a delta bounce, so those keep all the light. */
INLINE Real mis_weight_bsdf(MisHeuristic heuristic, Real pdf_light, Real pdf_rays, Mask non_delta) {
    return select_real(non_delta, 1 - mis_weight_light(heuristic, pdf_light, pdf_rays), real(1));
}
