/* Random walks, from the camera or from the lights: their state, and the queues that keep lanes
   full.

   A walk alternates between a flight along a ray and a vertex on a surface. Each waits in a queue,
   vertices by kind of material, and a stage takes whole packets from one queue at a time. */
#pragma once

#include <stdlib.h>

#include "math/queue.h"
#include "scene/passage.h"
#include "truth/bsdf.h"
#include "truth/light_choice.h"
#include "truth/medium_sampling.h"
#include "truth/work.h"

#define STAGE 128 /* About how many walks go through a stage in one turn. */

/* A walk that carries less than this share of what it began with plays roulette, and carries this
   much if it survives. One that loses no light plays none for its first DEEP bounces: a cap on
   survival would make the variance infinite in a white room. */
#define ROULETTE_SHARE 0.3F

/* Rounding traps about one walk in 10^7 inside a lossless body, where it would go on for ever in
   the dark. So a walk this deep that has long found no light is halved at each doubling of its
   depth, which keeps the variance finite. One that does find light runs on, alone so that it gets
   to ENDLESS_DEPTH soon: that light never converges. Nor does it where many get there in the dark.
 */
#define DEEP 4096
#define MOST_TRAPPED 2

/* Branches could outgrow any queue, so after each packet the flights past this many are shelved. */
#define MOST_FLIGHTS (2 * STAGE)

_Static_assert(MOST_FLIGHTS + 4 * LANES <= QUEUE_CAPACITY, "queues are too short");

/* Each kind of material has a queue of vertices, and then one of forks: copies of the vertices that
   send a branch. */
#define VERTEX_QUEUES (2 * MATERIAL_KIND_COUNT)

enum {
    WALK_DEPTH = (1 << 24) - 1, /* These bits count its bounces. */
    WALK_GHOST = 1 << 24,       /* It has passed a surface that casts no shadow. */
    WALK_BEGAN_SHARP = 1 << 25, /* Its first bounce was sharp. */
    WALK_LIT_LATE = 1 << 26,    /* It has found light after DEEP / 2 bounces. */
};

typedef struct {
    Rgb beta;   /* The throughput, or a particle's power. */
    Real worth; /* Turns `beta` into the share that roulette looks at. */
    Stream stream;
    Int slot; /* Where its light goes. */
    Int state;
} Walker;

typedef struct {
    Walker walker;
    Vec3 origin, direction;
    Real near; /* Passing a surface moves this on, and leaves the origin at the last vertex. */
    union {
        Real density;       /* A camera path's, of the direction. 0 if it is sharp or the first. */
        Real inverse_range; /* A particle's, of its light, until it first bounces. */
    };
    Outlook outlook; /* A camera path's, from which lights were picked at the last vertex. */
} Flight;

typedef struct {
    Walker walker;
    Site site;
    Vec3 wo;
} Vertex;

typedef struct {
    const Sampling *sampling;
    const Scene *scene;
    const Recipe *recipe;
    const int32_t *cancel; /* Another thread sets it. */
    Sampler sampler;
    Queue flights, vertices[VERTEX_QUEUES];
    char *shelf; /* Full packets, for which `flights` has no room. */
    int shelved, shelf_size;
    int arrived; /* Vertices queued in this turn. */
    bool deep;
    int trapped;
    Status status;
    int32_t failed_slot, failed_sample;
} Walk;

/* `walk_release` must follow, whatever status this leaves. */
static inline Walk walk_create(const Sampling *sampling, const Recipe *recipe,
                               const int32_t *cancel, uint32_t set_size, bool forks) {
    Walk walk = {sampling,           sampling->scene, recipe, cancel, {recipe->sampler, set_size},
                 .status = STATUS_OK};
    const size_t field = sizeof *walk.flights.fields;
    walk.flights.fields = malloc(FIELDS_OF(Flight) * field);
    if (!walk.flights.fields) walk.status = STATUS_OUT_OF_MEMORY;
    for (int queue = 0; queue < (forks ? VERTEX_QUEUES : MATERIAL_KIND_COUNT); queue++) {
        if (!(walk.scene->kinds & (1U << queue % MATERIAL_KIND_COUNT))) continue;
        walk.vertices[queue].fields = malloc(FIELDS_OF(Vertex) * field);
        if (!walk.vertices[queue].fields) walk.status = STATUS_OUT_OF_MEMORY;
    }
    return walk;
}

static inline void walk_release(Walk *walk) {
    free(walk->flights.fields);
    free(walk->shelf);
    for (int queue = 0; queue < VERTEX_QUEUES; queue++)
        free(walk->vertices[queue].fields);
}

typedef struct {
    bool (*launch)(Walk *walk); /* Queues up to a packet of new flights; false if none are left. */
    void (*fly)(Walk *walk);    /* Takes one packet of flights. */
    void (*scatter)(Walk *walk, int queue); /* Takes one packet of vertices. */
} Stages;

INLINE bool may_go_on(Walk *walk) {
    if (__atomic_load_n(walk->cancel, __ATOMIC_RELAXED)) walk->status = STATUS_CANCELLED;
    return walk->status == STATUS_OK;
}

static void shelve_packet(Walk *walk) {
    Flight packet;
    queue_pop(&walk->flights, &packet, FIELDS_OF(Flight));
    if (walk->shelved == walk->shelf_size) {
        int size = 2 * walk->shelf_size + 16;
        void *larger = realloc(walk->shelf, (size_t)size * sizeof packet);
        if (!larger) {
            walk->status = STATUS_OUT_OF_MEMORY;
            return;
        }
        walk->shelf = larger, walk->shelf_size = size;
    }
    memcpy(walk->shelf + (size_t)walk->shelved++ * sizeof packet, &packet, sizeof packet);
}

INLINE void make_room(Walk *walk) {
    while (walk->flights.count > MOST_FLIGHTS)
        shelve_packet(walk);
}

INLINE bool unshelve_packet(Walk *walk) {
    if (!walk->shelved) return false;
    Flight packet;
    memcpy(&packet, walk->shelf + (size_t)--walk->shelved * sizeof packet, sizeof packet);
    queue_push(&walk->flights, &packet, FIELDS_OF(Flight), mask_of(true));
    return true;
}

/* Runs until all walks have ended. Packets are part empty only in turns that would else be idle. */
INLINE void run_walks(Walk *walk, Stages stages) {
    for (int fewest = LANES; may_go_on(walk);) {
        int stage = walk->deep ? LANES : STAGE;
        bool worked = false;
        while (walk->flights.count < stage && (unshelve_packet(walk) || stages.launch(walk))) {
        }
        for (walk->arrived = 0;
             walk->flights.count >= fewest && walk->arrived < stage && may_go_on(walk);
             worked = true) {
            stages.fly(walk);
            make_room(walk);
        }
        for (int queue = 0; queue < VERTEX_QUEUES; queue++) {
            for (; walk->vertices[queue].count >= fewest; worked = true) {
                stages.scatter(walk, queue);
                make_room(walk);
            }
        }
        if (!worked && fewest == 1) return;
        fewest = worked ? LANES : 1;
    }
}

static __attribute__((cold)) void fail(Walk *walk, const Walker *walker, Mask lanes,
                                       Status status) {
    if (walk->status != STATUS_OK) return;
    walk->status = status;
    walk->failed_slot = fill_inactive(walker->slot, lanes)[0];
    walk->failed_sample = fill_inactive((Int)reverse_bits(walker->stream.sample), lanes)[0];
}

/* The lanes of `active` in which `value` fits the film. Any other stops the render. */
INLINE Mask sound_lanes(Walk *walk, const Walker *walker, Rgb value, Mask active) {
    Mask bad = active & ~((smallest(value) >= 0) & (total(value) < LARGEST_SAMPLE));
    if (any(bad)) {
        Mask wrong = bad & ~((smallest(value) >= 0) & (total(value) < INFINITY));
        fail(walk, walker, any(wrong) ? wrong : bad,
             any(wrong) ? STATUS_BAD_SAMPLE : STATUS_OVERFLOW);
    }
    return active & ~bad;
}

INLINE Int depth_of(const Walker *walker) {
    return walker->state & WALK_DEPTH;
}

/* Uniform directions multiply a walk's weight by as much as they are wrong. In a white room or
   cloud that product has no finite variance, so a walk that has gained this much stops gambling. */
#define MOST_UNIFORM_GAIN 2

INLINE Mask turns_uniformly(const Walk *walk, const Walker *walker) {
    if (walk->recipe->estimator != ESTIMATOR_UNIFORM) return mask_of(false);
    return largest(walker->beta) * walker->worth < MOST_UNIFORM_GAIN;
}

static Mask thin_out_deep(Walk *walk, Walker *walker, Int depth, Mask active, Real *survival) {
    walk->deep = true;
    Mask dark = ~has(walker->state, WALK_LIT_LATE), endless = active & (depth >= ENDLESS_DEPTH);
    Real kept = pick(dark & (depth >= DEEP) & ((depth & (depth - 1)) == 0), real(0.5F), real(1));
    *survival *= kept, walker->worth *= kept;
    walk->trapped += __builtin_popcount(mask_bits(endless));
    if (any(endless & (~dark | mask_of(walk->trapped > MOST_TRAPPED))))
        fail(walk, walker, endless, STATUS_ENDLESS);
    return active & ~endless;
}

/* Counts a bounce of this weight, plays roulette from the second on, and queues the survivors.
   `hope` is how many times more light than usual this one flight may find. */
INLINE void bounce(Walk *walk, Flight *flight, Rgb weight, Real hope, Mask sharp, Mask active) {
    Walker *walker = &flight->walker;
    Int before = depth_of(walker);
    walker->state =
        ((walker->state & ~WALK_GHOST) + 1) | (sharp & (before == 0) & WALK_BEGAN_SHARP);
    walker->beta = mul(walker->beta, weight);
    Rgb shares = scale(walker->beta, walker->worth);
    active = sound_lanes(walk, walker, shares, active & is_nonzero(walker->beta));
    Stream roulette = reserve(&walker->stream);
    Real survival =
        pick(before > 0, at_most(largest(shares) * hope * (1 / ROULETTE_SHARE), 1), real(1));
    if (any(active & (before >= DEEP)))
        active = thin_out_deep(walk, walker, before, active, &survival);
    if (any(active & (survival < 1))) {
        /* Rounded up to a step of the random number, so that it is exactly the chance of survival.
         */
        survival = at_most(to_real(truncated(survival / ROUNDOFF) + 1) * ROUNDOFF, 1);
        active &= draw_1d(walk->sampler, roulette) < survival;
        walker->beta = scale(walker->beta, 1 / survival);
    }
    flight->near = real(0);
    queue_push(&walk->flights, flight, FIELDS_OF(Flight), active);
}

/* Takes a packet from one of the queues of this `kind` of material, and sets up its BSDF. */
INLINE Mask take_vertices(Walk *walk, int queue, int kind, bool adjoint, Vertex *vertex,
                          Shading *shading, Bsdf *bsdf) {
    Mask active = queue_pop(&walk->vertices[queue], vertex, FIELDS_OF(Vertex));
    shade(walk->scene, kind, &vertex->site, active, shading);
    prepare_bsdf(bsdf, walk->sampling, kind, shading, vertex->site.normal, vertex->wo, adjoint);
    return active;
}

/* Samples the next direction from a vertex. */
INLINE BsdfSample leave_vertex(const Walk *walk, Vertex *vertex, const Bsdf *bsdf, Flight *flight) {
    Stream *stream = &vertex->walker.stream;
    Vec2 u = draw_2d(walk->sampler, reserve(stream));
    Real u_fresnel = {0};
    if (bsdf->kind != MATERIAL_diffuse) {
        Stream fresnel = reserve(stream);
        if (has_lobe(bsdf, LOBE_GLASS)) u_fresnel = draw_1d(walk->sampler, fresnel);
    }
    BsdfSample sample = sample_bsdf(bsdf, u, u_fresnel);
    flight->walker = vertex->walker;
    flight->walker.worth /= sample.dimming;
    flight->origin = lifted(&vertex->site, sample.across);
    flight->direction = sample.direction;
    return sample;
}

/* Takes a flight through the medium on `inside`. Where it may scatter and does, `turned` becomes
   the flight that leaves that point, and `weight` the turn's. Elsewhere `flight` reaches the end.
 */
static inline Mask cross_medium(const Walk *walk, Flight *flight, Stretch inside, Mask may_scatter,
                                Flight *turned, Real *weight) {
    const Medium *medium = &walk->scene->description.world.medium;
    Walker *walker = &flight->walker;
    Real length = inside.leave - inside.enter;
    Rgb through = decay(extinction_of(medium), length);
    Mask scatters = {0};
    if (scatters_light(medium)) {
        Collision collision = sample_collision(medium, length, walker->beta,
                                               draw_2d(walk->sampler, reserve(&walker->stream)));
        through = pick3(may_scatter, collision.weight, through);
        scatters = may_scatter & collision.scatters;
        *turned = *flight;
        turned->walker.beta = mul(walker->beta, through);
        turned->origin =
            along(flight->origin, flight->direction, inside.enter + collision.distance);
    }
    walker->beta = mul(walker->beta, through);
    if (!any(scatters)) return scatters;
    Vec2 u = draw_2d(walk->sampler, reserve(&turned->walker.stream));
    Mask uniform = turns_uniformly(walk, &turned->walker);
    Real drop = pick(uniform, 2 * u.x, sample_phase(medium, u.x)),
         phase = phase_value(medium, drop);
    Frame frame = frame_around(flight->direction);
    turned->direction = normalize(to_world(&frame, direction_from_drop(drop, u.y)));
    turned->outlook = integer(OUTLOOK_PLAIN);
    turned->density = pick(uniform, real(1 / (4 * PI)), phase);
    *weight = phase / turned->density;
    return scatters;
}

/* Sends on the flights that pass a translucent surface, and returns those that meet its
   material. If that casts no shadow, a ghost takes on the light that it would have stopped. */
static inline Mask pass_or_meet(Walk *walk, Flight *flight, const Hit *hit, const Site *site,
                                Mask found, Mask may_haunt) {
    Stream at = reserve(&flight->walker.stream);
    Mask translucent = found & has(site->flags, SHAPE_TRANSLUCENT);
    may_haunt &= has(site->flags, SHAPE_NO_SHADOW);
    if (!any(translucent | (found & may_haunt))) return found;
    Passage passage =
        passage_at(walk->scene, site, hit->facet.kind, flight->direction, translucent);
    Rgb through = passage.through;
    Real chance = total(through) / 3;
    Mask passes = found & (draw_1d(walk->sampler, at) < chance), meets = found & ~passes;
    Flight onward = *flight;
    Rgb share = pick3(passes, scale(through, 1 / chance),
                      scale(absolute3(complement(through)), 1 / (1 - chance)));
    onward.walker.beta = mul(onward.walker.beta, share);
    onward.walker.state |= meets & WALK_GHOST;
    onward.near = hit->distance;
    queue_push(&walk->flights, &onward, FIELDS_OF(Flight),
               (passes | (meets & may_haunt)) & (hit->distance > flight->near));
    flight->walker.beta = scale(flight->walker.beta, passage.opacity / (1 - chance));
    return meets;
}

INLINE bool has_passable_surfaces(const Scene *scene) {
    return (scene->flags & (SHAPE_TRANSLUCENT | SHAPE_NO_SHADOW)) != 0;
}

/* `first` is 0 for vertices, and MATERIAL_KIND_COUNT for forks. */
INLINE void queue_vertices(Walk *walk, int first, const Flight *flight, const Site *site, Int kinds,
                           Mask active) {
    Vertex vertex = {flight->walker, *site, negate(flight->direction)};
    walk->arrived += __builtin_popcount(mask_bits(active));
    while (any(active)) {
        int kind = kinds[__builtin_ctz(mask_bits(active))];
        queue_push(&walk->vertices[first + kind], &vertex, FIELDS_OF(Vertex),
                   active & (kinds == kind));
        active &= kinds != kind;
    }
}
