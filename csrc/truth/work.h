/* What Python asks of the estimators, and what it gets back. The caller owns all memory. */
#pragma once

#include "film/sums.h"
#include "math/status.h"
#include "scene/camera.h"

/* In the orders of ESTIMATORS and FILTERS in gtlab/truth/settings.py. */
enum {
    ESTIMATOR_AUTO,
    ESTIMATOR_MIS,
    ESTIMATOR_LIGHT,
    ESTIMATOR_BSDF,
    ESTIMATOR_UNIFORM,
    ESTIMATOR_PARTICLE,
};
enum { FILTER_BOX, FILTER_TENT, FILTER_GAUSSIAN, FILTER_CENTER };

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
    int32_t batch; /* Samples a pixel in each batch. */
    int32_t max_bounces;
    int32_t estimator, sampler, filter;
    /* Light that needs this many bounces, the first of them spread, is out of reach; or 0. */
    int32_t missing_bounces;
    int32_t missing_only_in_mirrors; /* Only where the camera's first bounce was sharp. */
} Recipe;

typedef struct {
    Status status;
    /* The pixel and batch, or the particle and batch, that a bad sample belongs to. */
    int64_t x, y, sample;
    uint64_t batch;
} Outcome;

#define MOST_FOCI 32

/* Only the first bounces send branches. Or one long path in a white room would send thousands. */
#define BRANCHING_DEPTH 12

/* An ellipsoid towards which paths send branches. See foci.h. */
typedef struct {
    float centre[3];
    float squeeze[3][3]; /* Makes it round, with a determinant of 1. */
    float stretch[3][3]; /* The inverse. */
    float radius;        /* Once it is round. */
    float chance;        /* That a vertex draws a branch towards it. */
} Focus;

typedef struct {
    const Focus *list;
    int32_t count;
    float chance; /* Of them all: at most 1. */
} Foci;

/* Weighted sums over rays, in a focus's round space, from its centre and in its radii. */
typedef struct {
    float mass, first[3], second[3][3]; /* Of the points that the rays seem to be aimed at. */
    float lengthwise[3][3];             /* Of the rays' directions. */
} FocusMoments;

/* Some batches of a tile. */
typedef struct {
    Rectangle tile; /* Within the crop. */
    uint64_t first_batch;
    int64_t batch_count;
    const Tally *splats; /* The crop's particles, finished, batch after batch; or NULL. */
    Sums sums;           /* The tile's, to add to. */
    Foci foci;
    const int32_t *samples; /* In a batch, for each pixel of the tile; or NULL for the recipe's. */
} TileWork;

/* A spread bounce of a survey's path, or the start of a path, which is its own parent. */
typedef struct {
    float origin[3], direction[3];
    float keeping; /* See `keeping_per_density`. */
    float gain;    /* The product of `focal_gain` over it and its ancestors. */
    float light;   /* R + G + B that was found after it, and before any next step. */
    int32_t parent, path;
} Step;

/* A camera path of a survey, with all its branches. */
typedef struct {
    float light;
    int32_t rays;         /* Not counting shadow rays. */
    float image[3], blur; /* The centre and radius of the most glaring image of a light. */
    float glare;          /* The variance that paths like it add by meeting such images; or 0. */
} SurveyedPath;

/* One batch of a run of pixels, row after row. The first steps start the paths, in their order. */
typedef struct {
    int32_t first_pixel, pixel_count;
    uint64_t round;
    Foci foci;
    SurveyedPath *paths;
    Step *steps;
    int32_t step_count, capacity; /* Once it is full, no more steps are told apart. */
} Survey;

/* A light, or a kind of light, as a map from the unit square to the rays that leave it.
   Lane code reads it as RootLanes. See emitting.h for each kind's map. */
typedef struct {
    int32_t kind;
    int32_t index; /* In the kind's list. -1 draws one by power. */
    float extent; /* The drop of a point light's cone, or half the side of a distant light's square.
                   */
    float axis[3], tangent[3];
    float centre[3]; /* Of that square. */
    int32_t unused[4];
} Root;

/* A square part of a root's unit square. */
typedef struct {
    int32_t root;
    float u, v, side;
} Cell;

/* What one particle of a pilot found. */
typedef struct {
    double score; /* Its light on the image, and a little of what fell outside. */
    int32_t root;
    float u, v;
    float side;          /* Of the cell that it was drawn from. */
    int32_t sharp_shape; /* The first shape that it met, if that has a sharp part; or -1. */
} PilotRecord;

/* A run of particles. Those of a batch number width × height × batch, and the batches follow on. */
typedef struct {
    const Root *roots;
    const Cell *cells; /* They tile every root's square. */
    const double *cell_weights;
    int32_t root_count, cell_count;
    uint64_t first_batch;
    int64_t first, count;
    Tally *splats;      /* The crop, batch after batch. Other threads may add to it meanwhile. */
    PilotRecord *pilot; /* Or one record for each particle, in place of `splats`. */
} ParticleWork;
