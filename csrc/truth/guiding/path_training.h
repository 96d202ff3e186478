/* The training pass of the path guide and of adaptive sampling: camera paths that record where
   they found light, in place of an image. A path's `sink_index` is its last step. */
#pragma once

#include "truth/integrators/path_tracer.h"
#include "truth/sampling/mirror_lobe.h"

#define FARTHEST 1000 /* Where the image of a distant light is put, in radii of the scene. */

typedef struct {
    PathTracer tracer;
    PathTraining *training;
} PathTrainer;

INLINE PathTraining *training_of(const PathTracer *tracer) {
    return ((const PathTrainer *)tracer)->training;
}

static void record_ray(PathTracer *tracer, const PathState *path, Mask active) {
    const PathTraining *training = training_of(tracer);
    FOR_ACTIVE (lane, active)
        training->paths[training->steps[path->sink_index[lane]].path].rays++;
}

static void record_light(PathTracer *tracer, const PathState *path, const Rgb *light, Mask active) {
    const PathTraining *training = training_of(tracer);
    Real sum = total(*light);
    FOR_ACTIVE (lane, active) {
        TrainingStep *step = &training->steps[path->sink_index[lane]];
        step->light += sum[lane], training->paths[step->path].light += sum[lane];
    }
}

static void record_step(PathTracer *tracer, PathRay *ray, Real pdf_bsdf, Real sample_ratio,
                        Mask active) {
    PathTraining *training = training_of(tracer);
    Real per_pdf = acceptance_per_pdf(pdf_bsdf);
    Vec3 normal = context_normal(ray->context);
    FOR_ACTIVE (lane, active) {
        if (training->step_count == training->capacity) return;
        int32_t last = ray->path.sink_index[lane];
        TrainingStep *step = &training->steps[training->step_count];
        *step = (TrainingStep){.acceptance_per_pdf = per_pdf[lane],
                               .ratio_product =
                                   training->steps[last].ratio_product * sample_ratio[lane],
                               .parent = last,
                               .path = training->steps[last].path};
        store_lane(ray->origin, lane, step->origin);
        store_lane(ray->direction, lane, step->direction);
        store_lane(normal, lane, step->normal);
        ray->path.sink_index[lane] = training->step_count++;
    }
}

/* Where the vertex would show a light to a path that came from the mirror direction. Such paths are
   far too rare for training to meet, and so bright that they can hold most of the variance.
   After a non-delta bounce, about one path in 2π / `solid_angle` is such a one. */
static void record_images(PathTracer *tracer, const PathVertex *vertex, const Bsdf *bsdf,
                          PackedContext context, Mask active) {
    Wavefront *front = &tracer->front;
    const PathTraining *training = training_of(tracer);
    const Frame *frame = &bsdf->shading->frame;
    MirrorLobe lobe = mirror_lobe_of(bsdf);
    Mask has_step = vertex->path.sink_index >= training->pixel_count * front->recipe->batch_size;
    active &= has_step & lobe.is_polished;
    Vec3 from = spawn_origin(&vertex->surface, mask_of(false));
    Stream stream = vertex->path.stream;
    for (int kind = 0; any(active) && kind < LIGHT_KIND_COUNT; kind++) {
        if (!front->strategy.samples_light[kind]) continue;
        LightDraw draw = draw_light(front, kind, reserve(&stream), from, context);
        LightSample light = sample_light(front->sampling, kind, &draw, from);
        Real cosine = dot(light.direction, frame->z);
        Real solid_angle = lobe.solid_angle + masked(~light.is_delta, 1 / light.pdf);
        Mask lit = active & (cosine > 0) & is_nonzero(light.radiance) & (solid_angle > 0);
        Ray ray = {from, light.direction, real(0), light.clear};
        Rgb arriving = mul(light.radiance, transmittance(front->scene, &front->interiors, &ray,
                                                         place_leaving(vertex, mask_of(false)), lit,
                                                         SHAPE_NO_SHADOW));
        Real reflected = total(mul(vertex->path.beta, arriving)) * lobe.albedo * cosine / light.pdf;
        Real glare = square(reflected) / (2 * PI * solid_angle),
             distance = at_most(light.clear, FARTHEST);
        Vec3 image = madd3(reflect(light.direction, frame->z), -distance, from);
        Real blur = distance * square_root(solid_angle * (1 / (2 * PI)));
        FOR_ACTIVE (lane, lit) {
            TrainingPath *path =
                &training->paths[training->steps[vertex->path.sink_index[lane]].path];
            if (!(glare[lane] > path->glare)) continue;
            store_lane(image, lane, path->image);
            path->blur = blur[lane], path->glare = glare[lane];
        }
    }
}

static Outcome train_paths(const Sampling *sampling, const Recipe *recipe, PathTraining *training,
                           const int32_t *cancel) {
    PathTrainer trainer = {{wavefront_create(sampling, recipe, cancel, (uint32_t)recipe->batch_size,
                                             training->guide.count > 0),
                            {.numbers_paths = true,
                             .add_light = record_light,
                             .on_ray = record_ray,
                             .on_glossy_vertex = record_images,
                             .on_bounce = record_step},
                            .guide = &training->guide},
                           training};
    training->step_count = training->pixel_count * recipe->batch_size;
    for (int32_t i = 0; i < training->step_count; i++) {
        training->steps[i] = (TrainingStep){.ratio_product = 1, .parent = i, .path = i};
        training->paths[i] = (TrainingPath){0};
    }
    return run_pilot_paths(&trainer.tracer, FOR_PATH_TRAINING, training->round,
                           training->first_pixel, training->pixel_count);
}
