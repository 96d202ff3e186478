/* The tables that a reference samples a scene with. `Sampling` owns them and borrows the scene. */
#pragma once

#include "scene/scene.h"
#include "scene/shading/material_kinds.h"
#include "truth/sampling/light_tree.h"
#include "truth/sampling/sky_tables.h"

/* The table of lights. The header of each in lights/ defines NAME_sample, and lights.h includes it.
   A vertex takes one sample of every kind that the scene has, so no guess is needed of how a sun
   compares with a lamp. The first three are at a finite distance, and have LightPrimitive records.
 */
#define LIGHT_KINDS(X) X(polygon) X(sphere) X(point) X(sun) X(sky)

#define X(name) LIGHT_##name,
enum { LIGHT_KINDS(X) LIGHT_KIND_COUNT };
#undef X

/* An emitting face, sphere, cylinder or point. Lane code reads it as PrimitiveLanes. */
typedef struct {
    float corner[3];  /* Or the centre, or the start of a cylinder's axis. */
    float u[3], v[3]; /* A face's edges. A cylinder's `u` is its axis. */
    float normal[3];  /* Of a face's front. */
    float color[3];   /* Its emitter's. */
    float area, ray_offset;
    float radius; /* A sphere's, or that of a sphere around the centroid that holds the piece. */
    int32_t shape, face, emitter, flags;
    float strength;    /* R + G + B of `color`, with the mean of any texture. */
    float tube_radius; /* A cylinder's own. */
} LightPrimitive;

/* The lights of one kind, and a distribution over them by power. The sky is one entry. */
typedef struct {
    LightPrimitive *primitives;
    uint32_t *totals;
    int32_t count;
    LightTree tree; /* If there are enough primitives for it to pay. */
} LightList;

#define FIT_BINS 8 /* Of the viewer's elevation. */

/* How much a custom BRDF reflects into each lobe of a fixed set. */
typedef struct {
    float weights[FIT_BINS][16];
} FittedLobes;

typedef struct {
    const Scene *scene;
    LightList lists[LIGHT_KIND_COUNT];
    int32_t *first_primitive; /* For each emitting shape, in the list of its kind. */
    SkyTables sky[2];
    FittedLobes *fits; /* For each material, if any is custom. See fitted_lobes.h. */
} Sampling;

/* Leaves `fits` zeroed, for the kernel to fill. */
Status sampling_build(Sampling *sampling, const Scene *scene);

/* Takes a zeroed, half-built or finished one. */
void sampling_release(Sampling *sampling);
