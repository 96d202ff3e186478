/* Particles from the lights, each of whose spread bounces is joined to the camera and splatted.

   Under the "auto" estimator only those go on whose first bounce is sharp: they carry the caustics
   of sharp lights, which are exactly the paths that the camera's side cannot find. */
#pragma once

#include "scene/camera_rays.h"
#include "truth/emitting.h"
#include "truth/filters.h"
#include "truth/walk.h"

/* A walker's slot is its particle's place in the work. */
typedef struct {
    Walk walk;
    const ParticleWork *work;
    uint32_t *cell_totals;
    int64_t per_batch, next;
} ParticleTracer;

static bool launch_particles(Walk *walk) {
    ParticleTracer *tracer = (ParticleTracer *)walk;
    const ParticleWork *work = tracer->work;
    if (tracer->next >= work->count) return false;
    Int slot = lane_numbers() + (int32_t)tracer->next;
    Mask active = slot < (int32_t)work->count;
    Stream stream = {0};
    int64_t batch = (work->first + tracer->next) / tracer->per_batch;
    int64_t number = (work->first + tracer->next) % tracer->per_batch;
    FOR_LANES (lane) {
        stream.key[lane] = lane && number % MAX_SET_SIZE
                               ? stream.key[lane - 1]
                               : key_of(walk->recipe->seed, work->pilot ? FOR_PILOT : FOR_PARTICLES,
                                        work->first_batch + batch, number / MAX_SET_SIZE);
        stream.sample[lane] = number % MAX_SET_SIZE;
        if (++number == tracer->per_batch) number = 0, batch++;
    }
    tracer->next += LANES;
    stream.sample = reverse_bits(stream.sample);

    Bits2 bits = draw_bits(walk->sampler, reserve(&stream));
    Choice choice = choose(tracer->cell_totals, integer(0), work->cell_count, bits.x);
    const int32_t *words = (const int32_t *)work->cells;
    Int roots = gather_int(words, 4 * choice.index);
    Real side = (Real)gather_int(words + 3, 4 * choice.index);
    Vec2 guided = {
        at_most(mul_add(choice.rest, side, (Real)gather_int(words + 1, 4 * choice.index)),
                BELOW_ONE),
        at_most(mul_add(unit_interval(bits.y), side, (Real)gather_int(words + 2, 4 * choice.index)),
                BELOW_ONE)};
    RootLanes root;
    load_records(work->roots, sizeof(Root), roots, 2 * ROW, &root);
    Particle particle =
        emit_particles(walk->sampling, &root, draw_bits(walk->sampler, reserve(&stream)), guided);
    Rgb power = scale(particle.power, square(side) / choice.probability);
    if (work->pilot) {
        FOR_ACTIVE (lane, active)
            work->pilot[slot[lane]] =
                (PilotRecord){0, roots[lane], guided.x[lane], guided.y[lane], side[lane], -1};
    }
    Flight flight = {{power, 1 / at_least(largest(power), TINY), stream, slot, {0}},
                     particle.origin,
                     particle.direction,
                     real(0),
                     {particle.inverse_range},
                     {0}};
    queue_push(&walk->flights, &flight, FIELDS_OF(Flight), active & is_nonzero(power));
    return true;
}

/* How the camera sees a point. */
typedef struct {
    Mask seen;
    Ray ray;     /* From the camera to the point. */
    Vec2 at;     /* In pixels from the image's centre. */
    Real weight; /* Turns the intensity towards the camera into a sample of the pixel there. */
} View;

static View view_of(const ParticleTracer *tracer, Stream *stream, Vec3 point, Mask active) {
    const Recipe *recipe = tracer->walk.recipe;
    const Camera *camera = &recipe->camera;
    Vec3 lens = grey(real(0));
    if (camera->focusing > 0) lens = sample_disc(draw_2d(tracer->walk.sampler, reserve(stream)));
    Projection image = project(camera, point, lens);
    Real stride;
    View view = {active & (image.depth > 0) & (image.depth < camera->far),
                 camera_ray(camera, image.at, lens, &stride),
                 image.at,
                 {0}};
    view.ray.far = image.depth * stride;
    view.weight = stride / (image.pixel_area * (float)recipe->width * (float)recipe->height);
    Real beyond = maximum(absolute(image.at.x) / ((float)recipe->width / 2 + GAUSSIAN_RADIUS),
                          absolute(image.at.y) / ((float)recipe->height / 2 + GAUSSIAN_RADIUS));
    view.seen &= beyond < (tracer->work->pilot ? 1e12F : 1);
    return view;
}

/* A pilot scores light outside the image too, less the farther out it falls. That leads the next
   pilot towards a view so narrow that no particle has yet landed in it. */
static void score(const ParticleTracer *tracer, int32_t slot, float x, float y,
                  const float light[3]) {
    const Recipe *recipe = tracer->walk.recipe;
    double beyond = larger(
        larger(fabsf(x) * 2 / (float)recipe->width, fabsf(y) * 2 / (float)recipe->height), 1);
    double sum = ((double)light[0] + light[1] + light[2]) / pow(beyond, 6);
    if (sum > 0 && isfinite(sum)) tracer->work->pilot[slot].score += sum;
}

/* Adds to every pixel of the crop whose filter covers (x, y). Returns false on overflow. */
static bool splat(const ParticleTracer *tracer, int32_t slot, float x, float y,
                  const float light[3]) {
    const Recipe *recipe = tracer->walk.recipe;
    const Rectangle crop = recipe->crop;
    int64_t batch = (tracer->work->first + slot) / tracer->per_batch;
    Tally *film = tracer->work->splats + batch * crop.width * crop.height;
    double column = x + recipe->width / 2.0 - 0.5, row = y + recipe->height / 2.0 - 0.5;
    int side = filter_side(recipe->filter);
    int left = (int)floor(column + 1 - side / 2.0), top = (int)floor(row + 1 - side / 2.0);
    bool fits = true;
    for (int j = top; j < top + side; j++) {
        for (int i = left; i < left + side; i++) {
            if (i < crop.x || i >= crop.x + crop.width || j < crop.y || j >= crop.y + crop.height)
                continue;
            float weight = filter_value(recipe->filter, (float)(column - i), (float)(row - j));
            Tally part;
            tally_of(light[0] * weight, light[1] * weight, light[2] * weight, &part);
            fits &=
                tally_add_shared(film + (size_t)(j - crop.y) * crop.width + (i - crop.x), &part);
        }
    }
    return fits;
}

/* `share` is how much of the particle's power leaves towards the camera, by solid angle. */
static void show_to_camera(ParticleTracer *tracer, const Walker *walker, const View *view,
                           Rgb share) {
    Walk *walk = &tracer->walk;
    const Scene *scene = walk->scene;
    Mask active = view->seen & is_nonzero(share);
    if (!any(active)) return;
    int32_t unseen = unseen_by_camera(scene, walk->recipe->camera.cull_back_faces);
    Rgb through = surface_transmittance(scene, &view->ray, active, unseen);
    const Medium *medium = &scene->description.world.medium;
    if (medium->present)
        through = mul(through, medium_transmittance(medium, &view->ray, view->ray.far));
    Rgb value = scale(mul(mul(walker->beta, share), through), view->weight);
    active &= is_nonzero(through);
    if (!tracer->work->pilot) active = sound_lanes(walk, walker, value, active);
    FOR_ACTIVE (lane, active) {
        float light[3];
        store_lane(value, lane, light);
        if (tracer->work->pilot)
            score(tracer, walker->slot[lane], view->at.x[lane], view->at.y[lane], light);
        else if (!splat(tracer, walker->slot[lane], view->at.x[lane], view->at.y[lane], light))
            fail(walk, walker, lane_numbers() == (int32_t)lane, STATUS_OVERFLOW);
    }
}

/* The lanes whose next bounce must be sharp. */
INLINE Mask needs_sharp_bounce(const Walk *walk, const Walker *walker) {
    return mask_of(walk->recipe->estimator == ESTIMATOR_AUTO) & (depth_of(walker) == 0);
}

INLINE Mask has_bounce_after_this(const Walk *walk, const Walker *walker) {
    return depth_of(walker) + 1 < walk->recipe->max_bounces;
}

/* Shows the camera one point of the stretch, picked apart from the one at which the particle may
   turn. Spacing it by angle cancels 1 / distance² for a camera that stands in the medium. */
static void show_medium(ParticleTracer *tracer, Flight *flight, Stretch inside, Mask active) {
    const Medium *medium = &tracer->walk.scene->description.world.medium;
    Stream *stream = &flight->walker.stream;
    Vec3 start = along(flight->origin, flight->direction, inside.enter);
    Beacon eye =
        beacon_at(sub(vec3(tracer->walk.recipe->camera.origin), start), real(0), flight->direction);
    Real density, u = draw_1d(tracer->walk.sampler, reserve(stream));
    Real distance = sample_lit_distance(medium, inside.leave - inside.enter, &eye, u, &density);
    View view =
        view_of(tracer, stream, along(start, flight->direction, distance), active & (density > 0));
    Real share = phase_value(medium, drop_between(flight->direction, negate(view.ray.direction))) *
                 range_window(flight->inverse_range, inside.enter + distance) / density;
    show_to_camera(
        tracer, &flight->walker, &view,
        scale(mul(vec3(medium->scattering), decay(extinction_of(medium), distance)), share));
}

/* Queues the particles that turn in the medium, and returns their lanes. */
static Mask turn_in_medium(ParticleTracer *tracer, Flight *flight, Stretch inside, Mask active) {
    Walk *walk = &tracer->walk;
    active &= ~needs_sharp_bounce(walk, &flight->walker) & (inside.leave > inside.enter);
    if (scatters_light(&walk->scene->description.world.medium))
        show_medium(tracer, flight, inside, active);
    Flight turned;
    Real weight;
    Mask scatters = cross_medium(walk, flight, inside, active, &turned, &weight);
    if (!any(scatters)) return scatters;
    weight *= range_window(flight->inverse_range, length(sub(turned.origin, flight->origin)));
    turned.inverse_range = real(0);
    bounce(walk, &turned, grey(weight), real(1), mask_of(false),
           scatters & has_bounce_after_this(walk, &turned.walker));
    return scatters;
}

static void fly_particles(Walk *walk) {
    const Scene *scene = walk->scene;
    const Medium *medium = &scene->description.world.medium;
    Flight flight;
    Mask active = queue_pop(&walk->flights, &flight, FIELDS_OF(Flight));
    Ray ray = {flight.origin, flight.direction, flight.near, real(FAR)};
    Hit hit;
    trace(scene, &ray, active, 0, integer(SHAPE_LAMP), &hit);
    Site site = site_of(&ray, &hit);
    if (has_volumes(scene))
        flight.walker.beta =
            mul(flight.walker.beta, volume_transmittance(scene, ray, hit.distance, active));
    Mask found = hit.found;
    if (medium->present)
        found &= ~turn_in_medium((ParticleTracer *)walk, &flight,
                                 stretch_in_medium(medium, &ray, hit.distance), active);
    if (has_passable_surfaces(scene)) {
        Mask may_haunt =
            (depth_of(&flight.walker) == 0) & ~needs_sharp_bounce(walk, &flight.walker);
        found = pass_or_meet(walk, &flight, &hit, &site, found, may_haunt);
    }
    flight.walker.beta =
        scale(flight.walker.beta, range_window(flight.inverse_range, hit.distance));
    queue_vertices(walk, 0, &flight, &site, hit.facet.kind, found & is_nonzero(flight.walker.beta));
}

static void show_vertex(ParticleTracer *tracer, Vertex *vertex, const Bsdf *bsdf) {
    const Site *site = &vertex->site;
    View view = view_of(tracer, &vertex->walker.stream, site->position,
                        (bsdf->spread > 0) & ~has(site->flags, SHAPE_HIDDEN));
    if (!any(view.seen)) return;
    Vec3 to_camera = negate(view.ray.direction);
    Real cosine = dot(to_camera, site->normal), unused;
    Mask culled =
        mask_of(tracer->walk.recipe->camera.cull_back_faces) | has(site->flags, SHAPE_CULLED);
    view.seen &= ~culled | ((cosine > 0) ^ has(site->flags, SHAPE_BACK));
    Real error = 16 * ROUNDOFF * (view.ray.far + total(absolute3(view.ray.origin)));
    view.ray.far -= (site->lift + error) / at_least(absolute(cosine), TINY);
    show_to_camera(tracer, &vertex->walker, &view, evaluate_bsdf(bsdf, to_camera, &unused));
}

static void scatter_particles(Walk *walk, int kind) {
    ParticleTracer *tracer = (ParticleTracer *)walk;
    Vertex vertex;
    Shading shading;
    Bsdf bsdf;
    Mask active = take_vertices(walk, kind, kind, true, &vertex, &shading, &bsdf);
    if (tracer->work->pilot) {
        FOR_ACTIVE (lane, has_sharp_part(&bsdf) & (depth_of(&vertex.walker) == 0))
            tracer->work->pilot[vertex.walker.slot[lane]].sharp_shape = vertex.site.shape[lane];
    }
    drop_spread_part(&bsdf, needs_sharp_bounce(walk, &vertex.walker));
    show_vertex(tracer, &vertex, &bsdf);

    active &= has_bounce_after_this(walk, &vertex.walker) & (bsdf.total > 0);
    if (!any(active)) return;
    Flight flight;
    BsdfSample sample = leave_vertex(walk, &vertex, &bsdf, &flight);
    flight.inverse_range = real(0), flight.outlook = integer(OUTLOOK_PLAIN);
    /* A mirror shows the surface that casts no shadow, and not the light behind it. */
    Mask sharp = sample.density == 0;
    bounce(walk, &flight, sample.weight, real(1), sharp,
           active & ~(sharp & has(vertex.walker.state, WALK_GHOST)));
}

static Outcome trace_particles(const Sampling *sampling, const Recipe *recipe,
                               const ParticleWork *work, const int32_t *cancel) {
    int64_t per_batch = (int64_t)recipe->width * recipe->height * recipe->batch;
    ParticleTracer tracer = {
        walk_create(sampling, recipe, cancel,
                    per_batch < MAX_SET_SIZE ? (uint32_t)per_batch : MAX_SET_SIZE, false),
        work, malloc(((size_t)work->cell_count + 1) * sizeof(uint32_t)), per_batch, 0};
    Walk *walk = &tracer.walk;
    if (tracer.cell_totals)
        build_distribution(work->cell_weights, (size_t)work->cell_count, tracer.cell_totals);
    else
        walk->status = STATUS_OUT_OF_MEMORY;
    if (recipe->max_bounces > 0)
        run_walks(walk, (Stages){launch_particles, fly_particles, scatter_particles});
    int64_t failed = work->first + walk->failed_slot;
    Outcome outcome = {walk->status, -1, -1, failed % per_batch,
                       work->first_batch + failed / per_batch};
    walk_release(walk);
    free(tracer.cell_totals);
    return outcome;
}
