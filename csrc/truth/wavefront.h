/* The queues that keep lanes full. Nothing here changes an estimate: it only orders the work.

   A lane is one path's slot in a SIMD register, and a packet is one path in each lane
   (math/lanes.h). A path alternates between a ray and a vertex on a surface. Each waits in a queue,
   vertices by kind of material, and a stage takes whole packets from one queue at a time. */
#pragma once

#include <stdlib.h>

#include "math/queue.h"
#include "truth/path_state.h"
#include "truth/strategy.h"

#define STAGE 128 /* About how many paths go through a stage in one turn. */

/* Branches could outgrow any queue, so after each packet the rays past this many are shelved. */
#define MOST_RAYS (2 * STAGE)

_Static_assert(MOST_RAYS + 8 * LANES <= QUEUE_CAPACITY, "queues are too short");
_Static_assert(ENDLESS_DEPTH < PATH_DEPTH, "a path's flags cannot count its bounces");

/* The fields around these stay 0 unless paths have a lineage, or can pass surfaces. */
#define RAY_LAYOUT LAYOUT_OF(PathRay, path.beta, near)
#define VERTEX_LAYOUT LAYOUT_OF(PathVertex, path.beta, surface.eta)

INLINE bool has_passable_surfaces(const Scene *scene) {
    return (scene->flags & (SHAPE_TRANSLUCENT | SHAPE_NO_SHADOW | SHAPE_BOUNDARY)) != 0;
}

/* Each kind of material has a queue of vertices, and then one of copies of the vertices that
   propose a guided branch. */
enum { FIRST_BRANCH_QUEUE = MATERIAL_KIND_COUNT, VERTEX_QUEUES = 2 * MATERIAL_KIND_COUNT };

typedef struct SortingFilm SortingFilm;

typedef struct {
    const Sampling *sampling;
    const Scene *scene;
    const Recipe *recipe;
    const int32_t *cancel; /* Another thread sets it. */
    Sampler sampler;
    Strategy strategy;
    Chains chains;
    LightGuide lights;
    Interiors interiors;
    Queue rays, vertices[VERTEX_QUEUES];
    char *shelf; /* Full packets, for which `rays` has no room. */
    int shelved, shelf_size;
    int arrived; /* Vertices queued in this turn. */
    bool deep;   /* Whether a path has got deep: see roulette.h. */
    int trapped;
    Status status;
    int32_t failed_index, failed_sample; /* The `sink_index` and sample of the path to blame. */
    SortingFilm *sorting; /* Set where camera paths keep parts apart: see parts/sorting.h. */
} Wavefront;

/* `wavefront_release` must follow, whatever status this leaves. */
static inline Wavefront wavefront_create(const Sampling *sampling, const Recipe *recipe,
                                         const int32_t *cancel, uint32_t set_size, bool branches) {
    Wavefront front = {sampling,
                       sampling->scene,
                       recipe,
                       cancel,
                       {recipe->sampler, set_size},
                       strategy_of(recipe, sampling),
                       .status = STATUS_OK};
    const size_t field = sizeof *front.rays.fields;
    front.rays.fields = malloc(FIELDS_OF(PathRay) * field);
    if (!front.rays.fields) front.status = STATUS_OUT_OF_MEMORY;
    for (int queue = 0; queue < (branches ? VERTEX_QUEUES : FIRST_BRANCH_QUEUE); queue++) {
        if (!(front.scene->kinds & (1U << queue % MATERIAL_KIND_COUNT))) continue;
        front.vertices[queue].fields = malloc(FIELDS_OF(PathVertex) * field);
        if (!front.vertices[queue].fields) front.status = STATUS_OUT_OF_MEMORY;
    }
    return front;
}

static inline void wavefront_release(Wavefront *front) {
    free(front->rays.fields);
    free(front->shelf);
    interiors_release(&front->interiors);
    for (int queue = 0; queue < VERTEX_QUEUES; queue++)
        free(front->vertices[queue].fields);
}

INLINE void push_rays(Wavefront *front, const PathRay *ray, Mask active) {
    queue_push(&front->rays, ray, RAY_LAYOUT, active);
}

INLINE Mask pop_rays(Wavefront *front, PathRay *ray) {
    return queue_pop(&front->rays, ray, RAY_LAYOUT);
}

/* Queues the rays' ends by the `kinds` of their materials. `first` is 0 or FIRST_BRANCH_QUEUE. */
INLINE void push_vertices(Wavefront *front, int first, const PathRay *ray,
                          const SurfacePoint *surface, Int kinds, Mask active) {
    PathVertex vertex;
    copy_packet(&vertex.path, &ray->path, FIELDS_OF(PathState));
    copy_packet(&vertex.surface, surface, FIELDS_OF(SurfacePoint));
    vertex.wo = negate(ray->direction);
    front->arrived += __builtin_popcount(mask_bits(active));
    while (any(active)) {
        int kind = kinds[__builtin_ctz(mask_bits(active))];
        queue_push(&front->vertices[first + kind], &vertex, VERTEX_LAYOUT,
                   active & (kinds == kind));
        active &= kinds != kind;
    }
}

INLINE Mask pop_vertices(Wavefront *front, int queue, PathVertex *vertex) {
    return queue_pop(&front->vertices[queue], vertex, VERTEX_LAYOUT);
}

static void shelve_packet(Wavefront *front) {
    PathRay packet;
    pop_rays(front, &packet);
    if (front->shelved == front->shelf_size) {
        int size = 2 * front->shelf_size + 16;
        void *larger = realloc(front->shelf, (size_t)size * sizeof packet);
        if (!larger) {
            front->status = STATUS_OUT_OF_MEMORY;
            return;
        }
        front->shelf = larger, front->shelf_size = size;
    }
    memcpy(front->shelf + (size_t)front->shelved++ * sizeof packet, &packet, sizeof packet);
}

INLINE void make_room(Wavefront *front) {
    while (front->rays.count > MOST_RAYS)
        shelve_packet(front);
}

INLINE bool unshelve_packet(Wavefront *front) {
    if (!front->shelved) return false;
    PathRay packet;
    memcpy(&packet, front->shelf + (size_t)--front->shelved * sizeof packet, sizeof packet);
    push_rays(front, &packet, mask_of(true));
    return true;
}

typedef struct {
    bool (*launch)(Wavefront *front);    /* Queues up to a packet of paths; false at the end. */
    void (*intersect)(Wavefront *front); /* Takes one packet of rays. */
    void (*scatter)(Wavefront *front, int queue); /* Takes one packet of vertices. */
} Stages;

INLINE bool may_go_on(Wavefront *front) {
    if (__atomic_load_n(front->cancel, __ATOMIC_RELAXED)) front->status = STATUS_CANCELLED;
    if (front->interiors.out_of_memory) front->status = STATUS_OUT_OF_MEMORY;
    return front->status == STATUS_OK;
}

/* Runs until all paths have ended. Packets are part empty only in turns that would else be idle. */
INLINE void run_stages(Wavefront *front, Stages stages) {
    front->rays.keeps_optional = front->strategy.has_lineage || has_passable_surfaces(front->scene);
    for (int queue = 0; queue < VERTEX_QUEUES; queue++)
        front->vertices[queue].keeps_optional = front->rays.keeps_optional;
    for (int fewest = LANES; may_go_on(front);) {
        int stage = front->deep ? LANES : STAGE;
        bool worked = false;
        while (front->rays.count + front->vertices[MATERIAL_meter].count < stage &&
               (unshelve_packet(front) || stages.launch(front))) {
        }
        for (front->arrived = 0;
             front->rays.count >= fewest && front->arrived < stage && may_go_on(front);
             worked = true) {
            stages.intersect(front);
            make_room(front);
        }
        for (int queue = 0; queue < VERTEX_QUEUES; queue++) {
            for (; front->vertices[queue].count >= fewest; worked = true) {
                stages.scatter(front, queue);
                make_room(front);
            }
        }
        if (!worked && fewest == 1) return;
        fewest = worked ? LANES : 1;
    }
}

/* A bad sample only cuts a pilot short. The image reports it, if it meets one too. */
static inline Outcome ignoring_bad_samples(Status status) {
    bool failed = status == STATUS_OUT_OF_MEMORY || status == STATUS_CANCELLED;
    return (Outcome){.status = failed ? status : STATUS_OK};
}

/* Stops the work, and blames the first of `lanes`. */
static __attribute__((cold)) void fail(Wavefront *front, const PathState *path, Mask lanes,
                                       Status status) {
    if (front->status != STATUS_OK) return;
    front->status = status;
    front->failed_index = fill_inactive(path->sink_index, lanes)[0];
    front->failed_sample = fill_inactive((Int)reverse_bits(path->stream.sample), lanes)[0];
}

/* The lanes of `active` in which `value` fits the film. Any other stops the render. */
INLINE Mask sound_lanes(Wavefront *front, const PathState *path, Rgb value, Mask active) {
    Mask bad = active & ~((smallest(value) >= 0) & (total(value) < LARGEST_SAMPLE));
    if (any(bad)) {
        Mask wrong = bad & ~((smallest(value) >= 0) & (total(value) < INFINITY));
        fail(front, path, any(wrong) ? wrong : bad,
             any(wrong) ? STATUS_BAD_SAMPLE : STATUS_OVERFLOW);
    }
    return active & ~bad;
}
