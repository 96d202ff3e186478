/* What a survey's camera paths note down in place of an image. A walker's slot is its last step.
 */
#pragma once

#include "truth/direct_light.h"

#define POLISHED 4    /* The BSDF's density in the mirror direction, from which it shows images. */
#define FARTHEST 1000 /* Where the image of a distant light is put, in radii of the scene. */

static void note_rays(const Survey *survey, const Walker *walker, Mask active) {
    FOR_ACTIVE (lane, active)
        survey->paths[survey->steps[walker->slot[lane]].path].rays++;
}

static void note_light(const Survey *survey, const Walker *walker, Real light, Mask active) {
    FOR_ACTIVE (lane, active) {
        Step *step = &survey->steps[walker->slot[lane]];
        step->light += light[lane], survey->paths[step->path].light += light[lane];
    }
}

/* `flight` still has the BSDF's own density. */
static void note_steps(Survey *survey, Flight *flight, Real gain, Mask active) {
    Real keeping = keeping_per_density(flight->density);
    FOR_ACTIVE (lane, active) {
        if (survey->step_count == survey->capacity) return;
        int32_t last = flight->walker.slot[lane];
        Step *step = &survey->steps[survey->step_count];
        *step = (Step){.keeping = keeping[lane],
                       .gain = survey->steps[last].gain * gain[lane],
                       .parent = last,
                       .path = survey->steps[last].path};
        store_lane(flight->origin, lane, step->origin);
        store_lane(flight->direction, lane, step->direction);
        flight->walker.slot[lane] = survey->step_count++;
    }
}

/* Where the vertex would show a light to a path that came from the mirror direction. Such paths are
   far too rare for a survey to meet, and so bright that they can hold most of the variance.
   After a spread bounce, about one path in 2π / `solid_angle` is such a one. */
static void note_images(const Walk *walk, const Survey *survey, const Vertex *vertex,
                        const Bsdf *bsdf, Outlook outlook, Mask active) {
    const Frame *frame = &bsdf->shading->frame;
    Real peak;
    Rgb value = evaluate_bsdf(bsdf, to_world(frame, mirror_of(bsdf->wo)), &peak);
    Mask mirrors = bsdf->mirror > 0;
    Real albedo = pick(mirrors, bsdf->mirror, largest(value) / at_least(peak, TINY));
    Mask has_spread = vertex->walker.slot >= survey->pixel_count * walk->recipe->batch;
    active &= has_spread & (mirrors | (peak > POLISHED));
    Vec3 from = lifted(&vertex->site, mask_of(false));
    Stream stream = vertex->walker.stream;
    for (int kind = 0; any(active) && kind < LIGHT_KIND_COUNT; kind++) {
        if (!samples_lights(walk, kind)) continue;
        LightDraw draw = draw_light(walk, kind, reserve(&stream), from, outlook);
        LightSample light = sample_light(walk->sampling, kind, &draw, from);
        Real cosine = dot(light.direction, frame->z);
        Real solid_angle = only(~mirrors, 1 / peak) + only(~light.sharp, 1 / light.density);
        Mask lit = active & (cosine > 0) & is_nonzero(light.radiance) & (solid_angle > 0);
        Ray ray = {from, light.direction, real(0), light.clear};
        Rgb arriving = mul(light.radiance, transmittance(walk->scene, &ray, lit, SHAPE_NO_SHADOW));
        Real reflected =
            total(mul(vertex->walker.beta, arriving)) * albedo * cosine / light.density;
        Real glare = square(reflected) / (2 * PI * solid_angle),
             distance = at_most(light.clear, FARTHEST);
        Vec3 image = along(from, reflect(light.direction, frame->z), -distance);
        Real blur = distance * square_root(solid_angle * (1 / (2 * PI)));
        FOR_ACTIVE (lane, lit) {
            SurveyedPath *path = &survey->paths[survey->steps[vertex->walker.slot[lane]].path];
            if (!(glare[lane] > path->glare)) continue;
            store_lane(image, lane, path->image);
            path->blur = blur[lane], path->glare = glare[lane];
        }
    }
}
