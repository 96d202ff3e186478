/* What Python asks of the estimators, and what it gets back. The caller owns all memory. */
#pragma once

#include <math.h>

#include "film/sums.h"
#include "math/status.h"
#include "scene/camera.h"
#include "truth/guiding/records.h"
#include "truth/parts/records.h"

enum {
    ESTIMATOR_AUTO,
    ESTIMATOR_MIS,
    ESTIMATOR_LIGHT,
    ESTIMATOR_BSDF,
    ESTIMATOR_UNIFORM,
    ESTIMATOR_PARTICLE,
    ESTIMATOR_SIMPLE,
    ESTIMATOR_BIDIRECTIONAL,
};
enum { FILTER_BOX, FILTER_TENT, FILTER_GAUSSIAN, FILTER_CENTER, FILTER_MITCHELL, FILTER_TABLE };

/* The Gaussian filter, in pixels. It is cut off at the radius. */
#define GAUSSIAN_SIGMA 0.5F
#define GAUSSIAN_RADIUS 2.0F
#define MITCHELL_RADIUS 2.0F

#define MAX_FILTER_SIDE 64
#define MAX_FILTER_RADIUS 4

/* A filter that is constant over each of `side` × `side` cells. */
typedef struct {
    int32_t side;
    float radius; /* In pixels, from the centre to each edge. */
    /* The sizes of the integrals of its positive and of its negative part: in all, and by row. */
    float masses[2], rows[2][MAX_FILTER_SIDE];
    float cells[MAX_FILTER_SIDE][MAX_FILTER_SIDE]; /* Its integral over each. */
} FilterTable;

/* For each square pixel, at any offset from the pixel's centre. */
static inline float table_value(const FilterTable *table, float x, float y) {
    float side = (float)table->side, cells_a_pixel = side / (2 * table->radius);
    float column = (x + table->radius) * cells_a_pixel, row = (y + table->radius) * cells_a_pixel;
    if (!(column >= 0 && column < side && row >= 0 && row < side)) return 0;
    return table->cells[(int)row][(int)column] * cells_a_pixel * cells_a_pixel;
}

/* The `appearance` of a light that no camera path can find: see integrators/sharing.h. */
#define UNREACHABLE 0x1p100F

/* Past this, a lobe is nearly as hard to connect to as a mirror. */
#define NARROW_PEAK 8.0F

/* What stands for 1 / the two cosines of a connection, in the weights of sharing.h. */
#define JOINED_AREA 4.0F

/* A particle's first bounce must be delta; or all of them must be. */
enum { CAUSTICS_ONLY = 1, CAUSTICS_UNTIL_THEY_LAND };

/* The caustics of delta lights are solved for where no particle can show them; or everywhere. */
enum { SOLVES_WHERE_HIDDEN = 1, SOLVES_EVERYWHERE };

/* A path this long is taken never to end. One that loses a ten-thousandth of its light at each
   bounce gets this far once in e^104 tries. */
#define ENDLESS_DEPTH (1 << 20)

typedef struct {
    int32_t x, y, width, height;
} Rectangle;

typedef struct {
    uint64_t seed;
    Camera camera;
    int32_t width, height;
    Rectangle crop;
    int32_t batch_size; /* Samples a pixel in each batch. */
    int32_t max_bounces;
    int32_t estimator, sampler, filter;
    /* Light that needs this many bounces, the first of them non-delta, is out of reach; or 0. */
    int32_t missing_bounces;
    int32_t missing_only_in_mirrors; /* Only where the camera's first bounce was delta. */
    float particles_a_sample;        /* For each camera sample of the whole image: a power of 2. */
    int32_t caustics_only;           /* 0, CAUSTICS_ONLY or CAUSTICS_UNTIL_THEY_LAND. */
    int32_t catches_photons;         /* See sensors/catching.h. */
    /* For each kind of light, the particles that one camera sample gets for a unit of its power;
       or all 0 if paths and particles share no light. */
    float particle_rates[8];
    int32_t connections;       /* Particles for each target: see integrators/connections.h. */
    float connection_rates[8]; /* As `particle_rates`, for those. */
    int32_t solves_chains;     /* 0, SOLVES_WHERE_HIDDEN or SOLVES_EVERYWHERE. */
    FilterTable table;         /* Of FILTER_TABLE; or zeros. */
} Recipe;

static inline double samples_per_batch(const Recipe *recipe) {
    return (double)recipe->width * recipe->height * recipe->batch_size;
}

static inline int64_t particles_per_batch(const Recipe *recipe) {
    return (int64_t)ceil(samples_per_batch(recipe) * recipe->particles_a_sample);
}

/* `particles_a_sample`, as that has rounded it. */
static inline float particle_ratio(const Recipe *recipe) {
    return (float)((double)particles_per_batch(recipe) / samples_per_batch(recipe));
}

typedef struct {
    Status status;
    /* The pixel and batch, or the particle and batch, that a bad sample belongs to. */
    int64_t x, y, sample;
    uint64_t batch;
} Outcome;

/* Some batches of a tile. */
typedef struct {
    Rectangle tile; /* Within the crop. */
    uint64_t first_batch;
    int64_t batch_count;
    const Tally *splats; /* The crop's particles, finished, batch after batch; or NULL. */
    Sums sums;           /* The tile's, to add to. */
    PathGuide guide;
    const int32_t *samples; /* In a batch, for each pixel of the tile; or NULL for the recipe's. */
    Parts parts;            /* `splats` and `sums` have a layer for each. */
} TileWork;

/* A run of particles. The batches follow on from each other. */
typedef struct {
    EmissionGuide guide;
    uint64_t first_batch;
    int64_t first, count;
    Chains chains;
    Parts parts;
} ParticleWork;
