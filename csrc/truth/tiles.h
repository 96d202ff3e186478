/* The pieces of work that camera paths do: some batches of a tile, or a part of a survey. */
#pragma once

#include "truth/path_tracer.h"

#define SLOTS_AT_ONCE 4096

INLINE Slot slot_of(const Recipe *recipe, Purpose purpose, uint64_t batch, int32_t x, int32_t y,
                    int32_t samples) {
    return (Slot){key_of(recipe->seed, purpose, batch, (uint64_t)y << 32 | (uint64_t)x),
                  (float)(2 * x + 1 - recipe->width) / 2, (float)(2 * y + 1 - recipe->height) / 2,
                  samples};
}

/* Sets up the slots of `count` batches, the first of them `done` into the work. */
static void prepare_slots(PathTracer *tracer, const TileWork *work, int64_t done, int64_t count) {
    const Recipe *recipe = tracer->walk.recipe;
    const Rectangle tile = work->tile, crop = recipe->crop;
    int32_t slot = 0;
    for (int64_t batch = done; batch < done + count; batch++) {
        for (int32_t y = tile.y; y < tile.y + tile.height; y++) {
            for (int32_t x = tile.x; x < tile.x + tile.width; x++, slot++) {
                int32_t samples = work->samples
                                      ? work->samples[(y - tile.y) * tile.width + x - tile.x]
                                      : recipe->batch;
                tracer->slots[slot] =
                    slot_of(recipe, FOR_PIXEL, work->first_batch + batch, x, y, samples);
                int64_t splat = (batch * crop.height + y - crop.y) * crop.width + x - crop.x;
                tracer->tallies[slot] = work->splats ? work->splats[splat] : (Tally){0};
            }
        }
    }
    tracer->slot_count = slot, tracer->next_slot = tracer->next_sample = 0;
}

static Outcome render_tile(const Sampling *sampling, const Recipe *recipe, const TileWork *work,
                           const int32_t *cancel) {
    const Rectangle tile = work->tile;
    int64_t pixels = (int64_t)tile.width * tile.height, done = 0;
    int64_t at_once = pixels < SLOTS_AT_ONCE ? SLOTS_AT_ONCE / pixels : 1;
    PathTracer tracer = {
        walk_create(sampling, recipe, cancel,
                    work->samples ? MAX_SET_SIZE : (uint32_t)recipe->batch, work->foci.count > 0),
        .foci = &work->foci, .slots = malloc((size_t)(at_once * pixels) * sizeof(Slot)),
        .tallies = malloc((size_t)(at_once * pixels) * sizeof(Tally))};
    Walk *walk = &tracer.walk;
    if (!tracer.slots || !tracer.tallies) walk->status = STATUS_OUT_OF_MEMORY;
    while (done < work->batch_count && walk->status == STATUS_OK) {
        int64_t count = work->batch_count - done < at_once ? work->batch_count - done : at_once;
        prepare_slots(&tracer, work, done, count);
        run_paths(&tracer);
        for (int64_t i = 0; i < count && walk->status == STATUS_OK; i++) {
            if (watch_saw_overflow(&tracer.watch) ||
                !add_batch(&work->sums, tracer.tallies + i * pixels, work->first_batch + done + i))
                walk->status = STATUS_OVERFLOW, walk->failed_sample = -1;
        }
        done += walk->status == STATUS_OK ? count : 0;
    }
    int64_t pixel = walk->failed_slot % pixels;
    Outcome outcome = {walk->status, tile.x + pixel % tile.width, tile.y + pixel / tile.width,
                       walk->failed_sample, work->first_batch + done + walk->failed_slot / pixels};
    walk_release(walk);
    free(tracer.slots);
    free(tracer.tallies);
    return outcome;
}

/* A bad sample only cuts the survey short. The image reports it, if it meets one too. */
static Outcome survey_paths(const Sampling *sampling, const Recipe *recipe, Survey *survey,
                            const int32_t *cancel) {
    PathTracer tracer = {
        walk_create(sampling, recipe, cancel, (uint32_t)recipe->batch, survey->foci.count > 0),
        .foci = &survey->foci, .slots = malloc((size_t)survey->pixel_count * sizeof(Slot)),
        .slot_count = survey->pixel_count, .survey = survey};
    Walk *walk = &tracer.walk;
    if (!tracer.slots) walk->status = STATUS_OUT_OF_MEMORY;
    for (int32_t i = 0; tracer.slots && i < survey->pixel_count; i++) {
        int32_t pixel = survey->first_pixel + i;
        tracer.slots[i] = slot_of(recipe, FOR_SURVEY, survey->round, pixel % recipe->width,
                                  pixel / recipe->width, recipe->batch);
    }
    survey->step_count = survey->pixel_count * recipe->batch;
    for (int32_t i = 0; i < survey->step_count; i++) {
        survey->steps[i] = (Step){.gain = 1, .parent = i, .path = i};
        survey->paths[i] = (SurveyedPath){0};
    }
    run_paths(&tracer);
    bool failed = walk->status == STATUS_OUT_OF_MEMORY || walk->status == STATUS_CANCELLED;
    Outcome outcome = {.status = failed ? walk->status : STATUS_OK};
    walk_release(walk);
    free(tracer.slots);
    return outcome;
}
