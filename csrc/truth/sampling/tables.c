#include "truth/sampling/tables.h"

#include <stdlib.h>

#include "math/constants.h"
#include "math/distribution.h"

#define FEWEST_IN_A_TREE 4

static int kind_of(const Description *d, const Emitter *emitter) {
    if (emitter->shape < 0) return LIGHT_point;
    return d->shapes[emitter->shape].face_count ? LIGHT_polygon : LIGHT_sphere;
}

static int32_t primitive_count(const Description *d, const Emitter *emitter) {
    if (kind_of(d, emitter) != LIGHT_polygon) return 1;
    return d->shapes[emitter->shape].face_count / face_step(&d->shapes[emitter->shape]);
}

/* Describes piece `piece` of an emitter, and returns a number in proportion to its power. */
static double describe(const Description *d, int32_t index, int32_t piece,
                       LightPrimitive *primitive) {
    const Emitter *emitter = &d->emitters[index];
    *primitive = (LightPrimitive){.shape = emitter->shape, .emitter = index};
    d3_store(d3(emitter->color), primitive->color);
    d3_store(d3(emitter->position), primitive->corner);
    primitive->strength = emitter->texture >= 0 && emitter->falloff == FALLOFF_NONE
                              ? 3 * emitter->brightness
                              : emitter->color[0] + emitter->color[1] + emitter->color[2];
    if (emitter->shape < 0) return emitter->brightness;

    const Shape *shape = &d->shapes[emitter->shape];
    Facet facet;
    facet_of(d, emitter->shape, piece * face_step(shape), &facet);
    primitive->face = facet.face, primitive->flags = facet.flags,
    primitive->ray_offset = facet.ray_offset;
    d3_store(d3(facet.normal), primitive->normal);
    double area = 4 * PI * (double)shape->radius * shape->radius;
    if (shape->face_count) {
        Span span = span_of(d, shape, facet.face);
        Double3 middle = d3_sub(d3(facet.anchor), span.corner);
        area = d3_length(d3_cross(span.u, span.v)) * covered_share(shape->flags);
        d3_store(span.corner, primitive->corner);
        d3_store(span.u, primitive->u);
        d3_store(span.v, primitive->v);
        primitive->radius =
            (float)larger(d3_length(middle), larger(d3_length(d3_sub(span.u, middle)),
                                                    d3_length(d3_sub(span.v, middle))));
    } else if (shape->flags & SHAPE_CYLINDER) {
        Double3 half = d3_scale(cylinder_axis(shape), shape->half_length);
        area = 4 * PI * (double)shape->radius * shape->half_length;
        d3_store(d3_sub(d3(shape->position), half), primitive->corner);
        d3_store(d3_scale(half, 2), primitive->u);
        d3_store((Double3){0, 0, 0}, primitive->normal);
        primitive->radius = hypotf(shape->radius, shape->half_length);
        primitive->tube_radius = shape->radius;
    } else {
        d3_store(d3(shape->position), primitive->corner);
        primitive->radius = shape->radius;
    }
    primitive->area = (float)area;
    bool both = (shape->flags & SHAPE_EMITS_FRONT) && (shape->flags & SHAPE_EMITS_BACK);
    return area * emitter->brightness * (both ? 2 : 1);
}

static void weigh_primitives(Sampling *sampling, int kind, double *weights) {
    const Description *d = &sampling->scene->description;
    int32_t next = 0;
    for (int32_t i = 0; i < d->emitter_count; i++) {
        const Emitter *emitter = &d->emitters[i];
        if (kind_of(d, emitter) != kind) continue;
        if (emitter->shape >= 0) sampling->first_primitive[emitter->shape] = next;
        for (int32_t piece = 0; piece < primitive_count(d, emitter); piece++, next++)
            weights[next] = describe(d, i, piece, &sampling->lists[kind].primitives[next]);
    }
}

/* Powers are scaled to add up to 1e9, so that the square of the least still fits a float. */
static bool build_tree(LightList *list, const double *weights, double sum) {
    LightNode *leaves = malloc((size_t)list->count * sizeof(LightNode));
    for (int32_t i = 0; leaves && i < list->count; i++) {
        const LightPrimitive *primitive = &list->primitives[i];
        int32_t sides = primitive->flags & (SHAPE_EMITS_FRONT | SHAPE_EMITS_BACK);
        bool is_flat = d3_length(d3(primitive->normal)) > 0;
        double power = larger(1e9 * weights[i] / sum, 1e-9) * (sides == SHAPE_EMITS_BACK ? -1 : 1);
        double middle = centroid_weight(primitive->flags);
        d3_store(d3_madd(d3_add(d3(primitive->u), d3(primitive->v)), middle, d3(primitive->corner)),
                 leaves[i].centre);
        d3_store(d3_scale(is_flat ? d3(primitive->normal) : (Double3){0, 0, 1}, power),
                 leaves[i].axis);
        leaves[i].radius = primitive->radius + primitive->ray_offset;
        leaves[i].normal_spread =
            is_flat && (sides == SHAPE_EMITS_FRONT || sides == SHAPE_EMITS_BACK) ? 0 : 2;
    }
    bool built = leaves && light_tree_build(&list->tree, leaves, list->count);
    free(leaves);
    return built;
}

static Status build_list(Sampling *sampling, int kind) {
    const Description *d = &sampling->scene->description;
    LightList *list = &sampling->lists[kind];
    size_t count = (size_t)list->count;
    double *weights = calloc(count, sizeof(double));
    list->totals = malloc((count + 1) * sizeof(uint32_t));
    if (kind < LIGHT_sun) list->primitives = calloc(count, sizeof(LightPrimitive));
    bool built = weights && list->totals && (kind >= LIGHT_sun || list->primitives);
    if (built) {
        if (kind < LIGHT_sun) weigh_primitives(sampling, kind, weights);
        for (size_t i = 0; kind == LIGHT_sun && i < count; i++)
            weights[i] = d->suns[i].brightness;
        double sum = build_distribution(weights, count, list->totals);
        if (kind < LIGHT_sun && count >= FEWEST_IN_A_TREE) built = build_tree(list, weights, sum);
    }
    free(weights);
    return built ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

Status sampling_build(Sampling *sampling, const Scene *scene) {
    const Description *d = &scene->description;
    const Environment *sky = &d->world.environment;
    *sampling = (Sampling){.scene = scene};
    sampling->first_primitive = calloc((size_t)d->shape_count + 1, sizeof(int32_t));
    if (!sampling->first_primitive) return STATUS_OUT_OF_MEMORY;
    if (scene->kinds & (1U << MATERIAL_custom)) {
        sampling->fits = calloc((size_t)d->material_count, sizeof(FittedLobes));
        if (!sampling->fits) return STATUS_OUT_OF_MEMORY;
    }
    for (int32_t i = 0; i < d->emitter_count; i++)
        sampling->lists[kind_of(d, &d->emitters[i])].count += primitive_count(d, &d->emitters[i]);
    sampling->lists[LIGHT_sun].count = d->sun_count;
    sampling->lists[LIGHT_sky].count = sky->present != 0;
    if (sky->present && !sky_tables_build(sampling->sky, d)) return STATUS_OUT_OF_MEMORY;
    Status status = STATUS_OK;
    for (int kind = 0; status == STATUS_OK && kind < LIGHT_KIND_COUNT; kind++) {
        if (sampling->lists[kind].count) status = build_list(sampling, kind);
    }
    return status;
}

void sampling_release(Sampling *sampling) {
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++) {
        free(sampling->lists[kind].primitives);
        free(sampling->lists[kind].totals);
        light_tree_release(&sampling->lists[kind].tree);
    }
    free(sampling->first_primitive);
    sky_tables_release(sampling->sky);
    free(sampling->fits);
    *sampling = (Sampling){0};
}
