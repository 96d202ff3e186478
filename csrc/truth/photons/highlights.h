/* The audit's search for images of lights that are far smaller than a pixel: of a lamp itself, and
   in a polished surface. Neither a photon nor a camera path is likely to meet one. */
#pragma once

#include "truth/integrators/path_tracer.h"
#include "truth/integrators/to_camera.h"
#include "truth/sampling/mirror_lobe.h"

#define LARGE_IMAGE 0.0625F /* Of a pixel. A light sample that covers more is not noted. */
#define DISTANT 100.0F      /* In radii of the scene. */
#define NUDGE 0.05F         /* In pixels: the step that shows how a reflected ray turns. */
#define DRAWS_A_VERTEX 16

static void add_highlights(const Wavefront *front, HighlightSearch *search, int kind, Int light,
                           Vec2 at, Real value, Real sample, int32_t bounces, Mask active) {
    FOR_ACTIVE (lane, active & (value > 0) & (value < LARGE_IMAGE * sample)) {
        if (search->count == search->capacity) return;
        search->highlights[search->count++] =
            (Highlight){{at.x[lane], at.y[lane]},
                        value[lane],
                        sample[lane],
                        source_number(front->sampling, kind, light[lane]),
                        bounces};
    }
}

/* ---- Lamps in view: light samples, taken from the eye ---- */

static void look_at_lights(ParticleTracer *tracer, HighlightSearch *search, int kind,
                           Stream stream) {
    Wavefront *front = &tracer->front;
    const Recipe *recipe = front->recipe;
    PathState path = {.beta = grey(real(1)), .stream = stream};
    Vec3 eye = vec3(recipe->camera.origin);
    if (recipe->camera.projection == PROJECTION_FLAT) {
        Vec3 own = eye_of(front, stream);
        eye = recipe->camera.growth[0] == 0 ? madd3(own, real(DISTANT), eye) : own;
    }
    LightDraw draw = draw_light(front, kind, reserve(&path.stream), eye, integer(CONTEXT_NONE));
    draw.sky = sky_choice(front->sampling, false, NULL, integer(CONTEXT_NONE));
    LightSample light = sample_light(front->sampling, kind, &draw, eye);
    Mask active = ~light.is_delta & is_nonzero(light.radiance);
    if (kind < LIGHT_sun) {
        PrimitiveLanes primitive;
        load_primitives(front->sampling, kind, draw.choice.index, &primitive);
        active &= ~has(primitive.flags, SHAPE_HIDDEN);
    }
    Real distance = kind < LIGHT_sun ? light.clear : DISTANT * (1 + length(eye));
    CameraView view = view_of(tracer, &path.stream, madd3(light.direction, distance, eye), active);
    view.ray.far *= 0.999F;
    Rgb seen = light_at_camera(tracer, &path, &view, light.radiance);
    Real share = square(distance) * (float)recipe->width * (float)recipe->height /
                 (light.pdf * (float)search->draws);
    add_highlights(front, search, kind, draw.choice.index, view.at, total(seen) * share,
                   total(light.radiance), 0, active);
}

static void find_lamps(const Sampling *sampling, Recipe recipe, HighlightSearch *search,
                       const int32_t *cancel, Status *status) {
    ParticleTracer tracer = {
        wavefront_create(sampling, &recipe, cancel, (uint32_t)search->draws, false),
        .sink.reach = 1};
    Wavefront *front = &tracer.front;
    bool sees_afar = recipe.camera.projection != PROJECTION_FLAT || recipe.camera.growth[0] != 0;
    for (int kind = 0; kind < LIGHT_KIND_COUNT; kind++) {
        if (kind >= LIGHT_sun) recipe.camera.far = FAR;
        if (!front->strategy.samples_light[kind] || (kind >= LIGHT_sun && !sees_afar) ||
            (kind == LIGHT_sky && front->scene->description.world.environment.hidden))
            continue;
        Uint key = (Uint)integer((int32_t)key_of(0, FOR_GATHERING, 1, kind));
        for (int32_t i = 0; i < search->draws && may_go_on(front); i += LANES)
            look_at_lights(&tracer, search, kind,
                           (Stream){key, reverse_bits((Uint)(lane_numbers() + i)), {0}});
    }
    *status = front->status;
    wavefront_release(front);
}

/* ---- Highlights: a grid of camera rays, each with two neighbours ---- */

/* A camera ray, as its first surface reflects it. */
typedef struct {
    float origin[3], direction[3];
    int32_t is_polished;
} Reflection;

enum { TO_THE_RIGHT, BELOW, IN_THE_MIDDLE };

typedef struct {
    PathTracer tracer;
    HighlightSearch *search;
    Reflection (*neighbours)[IN_THE_MIDDLE]; /* For each PixelBatch. */
    int pass;
} HighlightTracer;

/* How far the ray of a `neighbour` passes from a light sample, in radians; less that of `mirrored`,
   and for each pixel between the two. */
static Vec3 turning_of(const HighlightTracer *own, int neighbour, const PathVertex *vertex,
                       Vec3 mirrored, const LightSample *light) {
    Vec3 origin, direction;
    FOR_LANES (lane) {
        const Reflection *other = &own->neighbours[vertex->path.sink_index[lane]][neighbour];
        load_lane(&origin, lane, other->origin), load_lane(&direction, lane, other->direction);
    }
    Vec3 shift = scale(sub(origin, vertex->surface.position), 1 / at_least(light->clear, TINY));
    return scale(add(sub(direction, mirrored), shift), real(1 / NUDGE));
}

/* Takes the reflected rays to turn evenly around the vertex, and finds the pixel whose ray would
   meet a light sample. That is shared among the grid's nearest rays. */
static void match_light(HighlightTracer *own, PathVertex *vertex, const MirrorLobe *lobe, int kind,
                        PackedContext context, Mask active) {
    Wavefront *front = &own->tracer.front;
    Vec3 from = spawn_origin(&vertex->surface, mask_of(false));
    LightDraw draw = draw_light(front, kind, reserve(&vertex->path.stream), from, context);
    LightSample light = sample_light(front->sampling, kind, &draw, from);
    Vec3 right = turning_of(own, TO_THE_RIGHT, vertex, lobe->direction, &light);
    Vec3 down = turning_of(own, BELOW, vertex, lobe->direction, &light);
    Real swept = dot(cross(right, down), lobe->direction); /* The solid angle of a pixel. */
    Vec2 step = {dot(cross(light.direction, down), lobe->direction) / swept,
                 dot(cross(right, light.direction), lobe->direction) / swept};
    float spacing = own->search->spacing;
    Real solid_angle = lobe->solid_angle + masked(~light.is_delta, 1 / light.pdf);
    active &= (absolute(step.x) < spacing) & (absolute(step.y) < spacing) & (solid_angle > 0) &
              (dot(light.direction, lobe->direction) > 0.5F) & is_nonzero(light.radiance);
    if (!any(active)) return;
    Ray ray = {from, light.direction, real(0), light.clear};
    Rgb through = estimate_transmittance(front, &vertex->path, &ray,
                                         place_leaving(vertex, mask_of(false)), active, 0);
    Real reflected =
        dot(mul(vertex->path.beta, through), light.radiance) * lobe->albedo / light.pdf;
    Real share = (1 - absolute(step.x) / spacing) * (1 - absolute(step.y) / spacing);
    const PixelBatch *grid = own->tracer.batches;
    Vec2 at = {(Real)GATHER(grid, x, vertex->path.sink_index) + step.x,
               (Real)GATHER(grid, y, vertex->path.sink_index) + step.y};
    add_highlights(front, own->search, kind, draw.choice.index, at,
                   reflected * share / (DRAWS_A_VERTEX * absolute(swept)), reflected / solid_angle,
                   1, active);
}

static void reflect_rays(Wavefront *front, int kind) {
    HighlightTracer *own = (HighlightTracer *)front;
    PathVertex vertex;
    Shading shading;
    Bsdf bsdf;
    Mask active = take_vertices(front, kind, kind, false, &vertex, &shading, &bsdf);
    MirrorLobe lobe = mirror_lobe_of(&bsdf);
    active &= lobe.is_polished;
    FOR_ACTIVE (lane, active & mask_of(own->pass < IN_THE_MIDDLE)) {
        Reflection *noted = &own->neighbours[vertex.path.sink_index[lane]][own->pass];
        store_lane(vertex.surface.position, lane, noted->origin);
        store_lane(lobe.direction, lane, noted->direction);
        noted->is_polished = true;
    }
    if (own->pass < IN_THE_MIDDLE || !any(active)) return;
    vertex.path.sink_index &= active;
    for (int i = 0; i < LIGHT_KIND_COUNT * DRAWS_A_VERTEX; i++) {
        if (front->strategy.samples_light[i / DRAWS_A_VERTEX])
            match_light(own, &vertex, &lobe, i / DRAWS_A_VERTEX, context_of(front, &bsdf), active);
    }
}

static void ignore_light(PathTracer *tracer, const PathState *path, const Rgb *light, Mask active) {
    (void)tracer, (void)path, (void)light, (void)active;
}

/* Traces the grid moved by a nudge, and then keeps the rays that met a polished surface. */
static void run_pass(HighlightTracer *own, int pass) {
    PathTracer *tracer = &own->tracer;
    const float x = pass == TO_THE_RIGHT ? NUDGE : 0, y = pass == BELOW ? NUDGE : 0;
    for (int32_t i = 0; i < tracer->batch_count; i++)
        tracer->batches[i].x += x, tracer->batches[i].y += y;
    own->pass = pass, tracer->next_batch = 0;
    run_stages(&tracer->front, (Stages){launch_paths, intersect_paths, reflect_rays});
    int32_t kept = 0;
    for (int32_t i = 0; pass < IN_THE_MIDDLE && i < tracer->batch_count; i++) {
        if (!own->neighbours[i][pass].is_polished) continue;
        tracer->batches[kept] = tracer->batches[i];
        tracer->batches[kept].x -= x, tracer->batches[kept].y -= y;
        own->neighbours[kept++][pass] = own->neighbours[i][pass];
        if (pass == BELOW)
            own->neighbours[kept - 1][TO_THE_RIGHT] = own->neighbours[i][TO_THE_RIGHT];
    }
    tracer->batch_count = kept;
}

static Outcome find_highlights(const Sampling *sampling, const Recipe *given,
                               HighlightSearch *search, const int32_t *cancel) {
    Recipe recipe = *given;
    recipe.filter = FILTER_CENTER, recipe.batch_size = 1, recipe.particles_a_sample = 1;
    Status status;
    find_lamps(sampling, recipe, search, cancel, &status);
    if (status != STATUS_OK || !recipe.max_bounces ||
        sampling->scene->kinds == 1U << MATERIAL_diffuse)
        return ignoring_bad_samples(status);

    int32_t columns = (int32_t)ceilf((float)recipe.width / search->spacing);
    int32_t count = columns * (int32_t)ceilf((float)recipe.height / search->spacing);
    const PathGuide unguided = {0};
    HighlightTracer own = {{wavefront_create(sampling, &recipe, cancel, 1, false),
                            {.add_light = ignore_light},
                            &unguided,
                            malloc((size_t)count * sizeof(PixelBatch)),
                            .batch_count = count},
                           search,
                           .neighbours = calloc((size_t)count, sizeof *own.neighbours)};
    Wavefront *front = &own.tracer.front;
    front->strategy.paths_are_delta_only = true;
    if (own.tracer.batches && own.neighbours) {
        for (int32_t i = 0; i < count; i++) {
            int32_t row = i / columns;
            own.tracer.batches[i] = (PixelBatch){
                key_of(0, FOR_GATHERING, 2, i),
                ((float)(i % columns) + 0.5F) * search->spacing - (float)recipe.width / 2,
                ((float)row + 0.5F) * search->spacing - (float)recipe.height / 2, 1};
        }
        for (int pass = TO_THE_RIGHT; pass <= IN_THE_MIDDLE; pass++)
            run_pass(&own, pass);
    } else {
        front->status = STATUS_OUT_OF_MEMORY;
    }
    wavefront_release(front);
    free(own.tracer.batches);
    free(own.neighbours);
    return ignoring_bad_samples(front->status);
}
