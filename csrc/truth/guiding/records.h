/* What training passes record, and the guides that gtlab/truth/guiding/ learns from that.
   A guide is frozen before the image starts, and any guide gives the true image. */
#pragma once

#include "truth/chains/records.h"
#include "truth/sampling/emission_roots.h"

#define MOST_FOCAL_POINTS 32 /* While training tries them out. It keeps at most eight. */

/* Only the first bounces send branches. Or one long path in a white room would send thousands. */
#define BRANCHING_DEPTH 12

/* An ellipsoid towards which paths send branches. See guide.h. */
typedef struct {
    float centre[3];
    float to_round[3][3];   /* Makes it a sphere, with a determinant of 1. */
    float from_round[3][3]; /* The inverse. */
    float radius;           /* Of that sphere. */
    float probability;      /* That a vertex proposes a branch towards it. */
} FocalPoint;

/* A square part of a root's unit square. */
typedef struct {
    int32_t root;
    float u, v, side;
} EmissionCell;

/* Where particles start: a cell is drawn by its weight, and a point of it uniformly. */
typedef struct {
    const EmissionRoot *roots;
    const EmissionCell *cells; /* They tile every root's square. */
    const double *weights;
    int32_t root_count, cell_count;
} EmissionGuide;

#define MOST_REGIONS 512

enum { SPLIT_BY_NORMAL = 4 };

/* A node of a tree that sorts vertices into regions. Those of at least `value` go second. */
typedef struct {
    int32_t axis; /* 0, 1 or 2, of the position; or of the normal, with SPLIT_BY_NORMAL. */
    float value;
} RegionSplit;

/* What light samples are drawn from, in each region of the scene. It may be empty. */
typedef struct {
    const RegionSplit *splits; /* The root is number 1, and node n has children 2n and 2n + 1. */
    int32_t region_count;      /* A power of 2, and as many as `splits`. */
    /* Totals over the sky's tiles: for a vertex of no region, and then for each region. */
    const uint32_t *sky;
} LightGuide;

typedef struct {
    const FocalPoint *points;
    int32_t count;
    float probability; /* Of them all: at most 1. */
    LightGuide lights;
    PhotonMap caustics; /* See caustic_guide.h. It may be empty. */
    Chains chains;
    EmissionGuide connections; /* Where their particles start, if there are any. */
} PathGuide;

/* Weighted sums over rays, in a focal point's round space, from its centre and in its radii. */
typedef struct {
    float mass, first[3], second[3][3]; /* Of the points that the rays seem to be aimed at. */
    float lengthwise[3][3];             /* Of the rays' directions. */
} FocalMoments;

/* A non-delta bounce of a training path, or the start of a path, which is its own parent. */
typedef struct {
    float origin[3], direction[3];
    float acceptance_per_pdf;
    float ratio_product; /* Of `guide_sample_ratio` over it and its ancestors. */
    float light;         /* R + G + B that was found after it, and before any next step. */
    int32_t parent, path;
    float normal[3]; /* As `context_normal` gives it. */
} TrainingStep;

/* A light sample of the sky: its region and tile, and whether it got out. */
typedef struct {
    int32_t region, row, column, is_open;
} SkyProbe;

typedef struct {
    LightGuide guide;
    const TrainingStep *steps;
    int32_t step_count, rays_a_step;
    uint32_t key;
    SkyProbe *probes;
} SkyProbing;

/* A camera path of a training pass, with all its branches. */
typedef struct {
    float light;
    int32_t rays;         /* Not counting shadow rays. */
    float image[3], blur; /* The centre and radius of the most glaring image of a light. */
    float glare;          /* The variance that paths like it add by meeting such images; or 0. */
} TrainingPath;

/* One batch of a run of pixels, row after row. The first steps start the paths, in their order. */
typedef struct {
    int32_t first_pixel, pixel_count;
    uint64_t round;
    PathGuide guide;
    TrainingPath *paths;
    TrainingStep *steps;
    int32_t step_count, capacity; /* Once it is full, no more steps are told apart. */
} PathTraining;

/* What one particle of a training pass found. */
typedef struct {
    double score; /* Its light on the image, and a little of what fell outside. */
    int32_t root;
    float u, v;
    float power;         /* R + G + B at its start, as if it were the only particle. */
    float side;          /* Of the cell that it was drawn from. */
    int32_t delta_shape; /* The first shape that it met, if that has a delta lobe; or -1. */
} TrainingParticle;
