/* What the environment emits.

   Its image is cut into cells, inside each of which radiance is bilinear in the two angles. With a
   linear filter the cells reach from one texel centre to the next, and with the nearest filter they
   are the texels. Cell (column, row) has its top left corner at that texel of the bordered image.
 */
#pragma once

#include "math/vectors.h"
#include "scene/scene.h"

typedef struct {
    Int column;  /* From 1 to the width. */
    Int row;     /* From 0 to the height. */
    Vec2 within; /* From 0 to 1 across the cell. */
} SkyPlace;

typedef struct {
    Rgb corners[2][2]; /* By row, then column. */
} SkyCell;

INLINE Frame sky_rotation(const Environment *sky) {
    return (Frame){vec3(sky->rotation), vec3(sky->rotation + 3), vec3(sky->rotation + 6)};
}

/* Where a world direction falls, and the sine of its angle from the image's pole. */
static inline SkyPlace sky_place(const Environment *sky, Vec3 direction, Real *sine) {
    Frame rows = sky_rotation(sky);
    Vec3 w = to_world(&rows, direction); /* The transpose of the rotation. */
    float width = (float)sky->width, height = (float)sky->height, border = sky_border(sky);
    *sine = square_root(madd(w.x, w.x, w.z * w.z));
    Real x = madd(arc_tangent(w.z, w.x), real(width / (2 * PI)), real(width / 2 + border));
    Real y = madd(arc_tangent(*sine, w.y), real(height / PI), real(border));
    x += masked(x < 1, real(width));
    Int column = truncated(clamp(x, 1, width)), row = truncated(clamp(y, 0, height));
    return (SkyPlace){
        column, row, {clamp(x - to_real(column), 0, 1), clamp(y - to_real(row), 0, 1)}};
}

static inline SkyCell sky_cell(const Scene *scene, Int column, Int row) {
    const Environment *sky = &scene->description.world.environment;
    const Rgb one = grey(real(1));
    if (sky->texels < 0) return (SkyCell){{{one, one}, {one, one}}};
    const float *texels = floats_of(&scene->description, sky->texels);
    int stride = 3 * (sky->width + 2);
    const void *rows[LANES];
    FOR_LANES (lane)
        rows[lane] = texels + (size_t)row[lane] * stride + 3 * (size_t)column[lane];
    struct {
        Rgb left, right;
        Real unused[2];
    } upper, lower;
    load_rows(rows, 0, &upper);
    if (sky->nearest) return (SkyCell){{{upper.left, upper.left}, {upper.left, upper.left}}};
    load_rows(rows, stride, &lower);
    return (SkyCell){{{upper.left, upper.right}, {lower.left, lower.right}}};
}

/* The image's value, before the environment's `color` multiplies it. Weighted sums of the corners
   cannot come out negative, as differences can next to a sun. */
INLINE Rgb sky_texel(const SkyCell *cell, Vec2 at) {
    Rgb upper = madd3(cell->corners[0][1], at.x, scale(cell->corners[0][0], 1 - at.x));
    Rgb lower = madd3(cell->corners[1][1], at.x, scale(cell->corners[1][0], 1 - at.x));
    return madd3(lower, at.y, scale(upper, 1 - at.y));
}
