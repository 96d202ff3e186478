/* Answers questions with the very functions that render. */
#pragma once

#include "truth/inspection_records.h"
#include "truth/sampling/bsdf.h"
#include "truth/sampling/lights.h"
#include "truth/sampling/medium.h"

typedef struct {
    Vec3 given, direction;
    Bits2 bits;
    Uint more_bits;
    Vec2 uv;
    Real unused[5];
} QuestionLanes;

typedef struct {
    Rgb value;
    Real pdf;
    Vec3 direction;
    Rgb weight;
    Real sampled_pdf;
    Rgb through;
    Bits2 bits;
} AnswerLanes;

/* The surface is the plane z = 0, with its front up and its tangent along x. A value that
   is an estimate depends on the question's place in the list, through `seed`. */
static void inspect_material(const Sampling *sampling, int32_t index, bool adjoint, Uint seed,
                             const QuestionLanes *q, AnswerLanes *a) {
    const Description *d = &sampling->scene->description;
    int kind = d->materials[index].kind;
    int32_t flags = d->shape_count ? d->shapes[0].flags : 0;
    Real side = times_sign(real(1), q->given.z), zero = {0};
    Shading shading = {{.active = mask_of(true),
                        .inside = side < 0,
                        .black = is_black_side(integer(flags), side < 0),
                        .index = integer(index),
                        .seed = seed,
                        .scene = sampling->scene,
                        .kind = kind},
                       {{real(1), zero, zero}, {zero, side, zero}, {zero, zero, side}},
                       .opacity = real(1)};
    FOR_LANES (lane) {
        Coordinates uv = {{{q->uv.x[lane], q->uv.y[lane]}, {q->uv.x[lane], q->uv.y[lane]}}};
        textured_parameters(d, &d->materials[index], &uv, shading.details[lane].parameters);
        if (kind == MATERIAL_layered) {
            /* Its coat is tilted, but its grain stays along x. */
            const TangentSpace axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
            float *parameters = shading.details[lane].parameters;
            parameters[LAYERED_GRAIN] = 1, parameters[LAYERED_GRAIN + 1] = 0.5F;
            parameters[LAYERED_GRAIN_TURN] = 0;
            orient_layers(&d->materials[index], &axes, axes.normal, side[lane], parameters);
        }
        shading.material.rows[lane] = shading.details[lane].parameters;
    }
    load_parameters(kind, &shading.material);
    Bsdf bsdf;
    prepare_bsdf(&bsdf, sampling, kind, &shading, shading.frame.z, q->given, adjoint);
    a->value = evaluate_bsdf(&bsdf, q->direction, &a->pdf);
    BsdfSample sample = sample_bsdf(&bsdf, unit_square(q->bits), unit_interval(q->more_bits));
    a->direction = sample.direction, a->weight = sample.weight, a->sampled_pdf = sample.pdf;
    if (has_lobe(&bsdf, LOBE_THROUGH)) a->through = bsdf.lobes.through;
}

static void inspect_light(const Sampling *sampling, int kind, bool as_auto, const QuestionLanes *q,
                          AnswerLanes *a) {
    const Scene *scene = sampling->scene;
    PackedContext context = integer(as_auto ? CONTEXT_ALL_AROUND : CONTEXT_NONE);
    LightDraw draw = {choose_light(&sampling->lists[kind], q->given, context, q->bits.x), q->bits,
                      sky_choice(sampling, as_auto, NULL, context)};
    LightSample light = sample_light(sampling, kind, &draw, q->given);
    a->direction = light.direction, a->sampled_pdf = masked(~light.is_delta, light.pdf);
    a->weight = masked3(is_nonzero(light.radiance), scale(light.radiance, 1 / light.pdf));
    if (kind == LIGHT_sky) a->value = sky_radiance(sampling, q->direction, &draw.sky, &a->pdf);
    for (int32_t i = 0; kind == LIGHT_sun && i < scene->description.sun_count; i++) {
        Mask inside = within_sun(&scene->description.suns[i], q->direction);
        a->value = add(a->value, masked3(inside, vec3(scene->description.suns[i].color)));
        a->pdf += masked(inside, sun_pdf(sampling, i));
    }
    if (kind > LIGHT_sphere) return;
    Ray ray = {q->given, q->direction, real(0), real(FAR)};
    Hit hit;
    trace(scene, &ray, mask_of(true), 0, integer(SHAPE_DARK), false, &hit);
    SurfacePoint surface = surface_point_of(&ray, &hit);
    Mask emitting = hit.facet.emitter >= 0;
    if (!any(emitting)) return;
    a->value = emitted_at_hit(scene, &ray, &hit, &surface, emitting);
    a->pdf = light_pdf_of_hit(sampling, &ray, &hit, surface.normal, context, emitting);
}

/* Light travels along +z. */
static void inspect_phase(const Medium *medium, const QuestionLanes *q, AnswerLanes *a) {
    a->pdf =
        phase_value(medium, one_minus_cos_between(q->direction, (Vec3){real(0), real(0), real(1)}));
    a->value = grey(a->pdf), a->weight = grey(real(1));
    Real one_minus_cos = sample_phase(medium, unit_interval(q->bits.x));
    a->direction = polar_direction_of(one_minus_cos, unit_interval(q->bits.y));
    a->sampled_pdf = phase_value(medium, one_minus_cos);
}

/* `index` is a material, a kind of light that the scene has, or a kind of sampler, whose point sets
   then have `count` points each. */
static void inspect(const Sampling *sampling, int subject, int32_t index, const Question *questions,
                    size_t count, Answer *answers) {
    for (size_t first = 0; first < count; first += LANES) {
        int filled = count - first < LANES ? (int)(count - first) : LANES;
        QuestionLanes q;
        AnswerLanes a = {0};
        load_records(questions + first, sizeof(Question),
                     lane_numbers() & (lane_numbers() < filled), 2 * ROW, &q);
        if (subject == INSPECT_LIGHT || subject == INSPECT_AUTO_LIGHT)
            inspect_light(sampling, index, subject == INSPECT_AUTO_LIGHT, &q, &a);
        else if (subject == INSPECT_PHASE)
            inspect_phase(&sampling->scene->description.media[OUTSIDE_MEDIUM], &q, &a);
        else if (subject == INSPECT_SAMPLER)
            a.bits =
                draw_bits((Sampler){index, count < MAX_SET_SIZE ? (uint32_t)count : MAX_SET_SIZE},
                          (Stream){q.bits.x, reverse_bits(q.bits.y % MAX_SET_SIZE), q.more_bits});
        else
            inspect_material(sampling, index, subject == INSPECT_ADJOINT,
                             mix((Uint)lane_numbers() + (uint32_t)first), &q, &a);
        Int words[2 * ROW];
        memcpy(words, &a, sizeof words);
        for (int lane = 0; lane < filled; lane++) {
            int32_t record[2 * ROW];
            for (int i = 0; i < 2 * ROW; i++)
                record[i] = words[i][lane];
            memcpy(&answers[first + lane], record, sizeof record);
        }
    }
}
