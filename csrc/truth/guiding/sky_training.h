/* Shadow rays that show which tiles of the sky each region sees, for
   gtlab/truth/guiding/light_training.py. */
#pragma once

#include "truth/guiding/regions.h"
#include "truth/sampling/lights/sky.h"

/* A vector of each lane's step, given that of the first. */
INLINE Vec3 field_of_steps(const float first[3], Int step) {
    const int32_t *words = (const int32_t *)first;
    Int at = step * (int32_t)(sizeof(TrainingStep) / sizeof(float));
    return (Vec3){(Real)gather_int(words, at), (Real)gather_int(words, at + 1),
                  (Real)gather_int(words, at + 2)};
}

static void probe_sky(const Sampling *sampling, const SkyProbing *work) {
    const Sampler sampler = {SAMPLER_SOBOL, MAX_SET_SIZE};
    const int32_t passed = SHAPE_NO_SHADOW | SHAPE_TRANSLUCENT | SHAPE_BOUNDARY;
    const int32_t count = work->step_count * work->rays_a_step;
    for (int32_t first = 0; first < count; first += LANES) {
        Mask active = lane_numbers() + first < count;
        Int index = (lane_numbers() + first) & active, step = index / work->rays_a_step;
        Vec3 from = field_of_steps(work->steps->origin, step);
        Vec3 normal = field_of_steps(work->steps->normal, step);
        PackedContext context = in_region(&work->guide, from, pack_context(normal));
        Stream stream = {work->key + (Uint){0}, reverse_bits((Uint)index), {0}};
        LightDraw draw = {.bits = draw_bits(sampler, stream),
                          .sky = sky_choice(sampling, true, &work->guide, context)};
        LightSample light = sky_sample(sampling, &draw, from);
        Ray ray = {from, light.direction, real(0), light.clear};
        Mask open = active & (dot(normal, light.direction) >= 0);
        open &= ~blocked(sampling->scene, &ray, open, passed);
        GridChoice tile = choose_in_grid(&draw.sky.tiles, draw.sky.table, draw.bits);
        FOR_ACTIVE (lane, active)
            work->probes[first + lane] = (SkyProbe){draw.sky.table[lane] - 1, tile.row.index[lane],
                                                    tile.column.index[lane], open[lane] != 0};
    }
}
