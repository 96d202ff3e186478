/* The environment: a tile, a cell in it, and a point that follows the cell's bilinear brightness.
   So a sun of a few texels is sampled as closely as a smooth sky. */
#pragma once

#include "scene/environment.h"
#include "truth/guiding/records.h"
#include "truth/sampling/light_sample.h"

typedef struct {
    Choice row, column;
} GridChoice;

INLINE Int row_start(const GridTables *tables, Int table, Int row) {
    return table * grid_table_size(tables) + tables->rows + 1 + row * (tables->columns + 1);
}

INLINE GridChoice choose_in_grid(const GridTables *tables, Int table, Bits2 bits) {
    Choice row = choose(tables->totals, table * grid_table_size(tables), tables->rows, bits.x);
    return (GridChoice){
        row, choose(tables->totals, row_start(tables, table, row.index), tables->columns, bits.y)};
}

INLINE Real probability_in_grid(const GridTables *tables, Int table, Int column, Int row) {
    return probability_of(tables->totals, table * grid_table_size(tables) + row) *
           probability_of(tables->totals, row_start(tables, table, row) + column);
}

/* For a vertex with this `context`. `guide` may be NULL. */
INLINE SkyChoice sky_choice(const Sampling *sampling, bool compensated, const LightGuide *guide,
                            PackedContext context) {
    const SkyTables *tables = &sampling->sky[0];
    if (guide && guide->sky)
        return (SkyChoice){&tables->cells,
                           {guide->sky, tables->tiles.columns, tables->tiles.rows},
                           context_region(context)};
    if (sampling->scene->description.world.environment.texels < 0) return (SkyChoice){0};
    if (!compensated) return (SkyChoice){&tables->cells, tables->tiles, {0}};
    Vec3 at = madd3(context_normal(context), real(NORMAL_STEPS), grey(real(NORMAL_STEPS + 0.5F)));
    Int point = (truncated(at.z) * NORMAL_SIDE + truncated(at.y)) * NORMAL_SIDE + truncated(at.x);
    return (SkyChoice){&tables[1].cells, tables[1].tiles, point};
}

/* What a choice left of its number, as 32 bits again. The float lacks the lowest. */
INLINE Uint rest_of(Choice choice, Uint used) {
    return (Uint)truncated(choice.rest * 0x1p24F) << 8 | mix(used) >> 24;
}

/* Where a row begins, and how high it is, as shares of the image's height. */
INLINE Segment sky_band(const Environment *sky, Int row) {
    Real top = to_real(row) - sky_border(sky);
    float height = (float)sky->height;
    return (Segment){at_least(top, 0) / height, at_most(top + 1, height) / height};
}

/* The brightness of a cell's corners over their mean. */
typedef struct {
    Real corners[2][2];
} SkyShares;

INLINE SkyShares sky_shares(const Environment *sky, const SkyCell *cell) {
    SkyShares shares;
    Real sum = {0};
    for (int i = 0; i < 4; i++)
        sum += shares.corners[i / 2][i % 2] = dot(cell->corners[i / 2][i % 2], vec3(sky->color));
    Real inverse = 4 / at_least(sum, TINY);
    for (int i = 0; i < 4; i++)
        shares.corners[i / 2][i % 2] *= inverse;
    return shares;
}

/* By solid angle, given the cell's probability. */
INLINE Real sky_point_pdf(const Environment *sky, const SkyShares *shares, SkyPlace place,
                          Real probability, Real sine) {
    Vec2 at = place.within;
    Real upper = shares->corners[0][0] * (1 - at.x) + shares->corners[0][1] * at.x;
    Real lower = shares->corners[1][0] * (1 - at.x) + shares->corners[1][1] * at.x;
    Segment band = sky_band(sky, place.row);
    Real size = (band.leave - band.enter) * (2 * PI * PI / (float)sky->width) * sine;
    return probability * (upper * (1 - at.y) + lower * at.y) / at_least(size, 1e-20F);
}

static inline LightSample sky_sample(const Sampling *sampling, const LightDraw *draw, Vec3 from) {
    (void)from;
    const Environment *sky = &sampling->scene->description.world.environment;
    const SkyChoice *tables = &draw->sky;
    if (!tables->cells) {
        Vec3 direction = sample_cone(real(2), unit_square(draw->bits));
        return (LightSample){direction, real(FAR), vec3(sky->color), real(1 / (4 * PI)), {0}};
    }
    GridChoice tile = choose_in_grid(&tables->tiles, tables->table, draw->bits);
    Bits2 bits = {rest_of(tile.row, draw->bits.x), rest_of(tile.column, draw->bits.y)};
    GridChoice inner = choose_in_grid(
        tables->cells, tile.row.index * tables->tiles.columns + tile.column.index, bits);
    Choice row = inner.row, column = inner.column;
    Real probability =
        tile.row.probability * tile.column.probability * row.probability * column.probability;
    /* Only a black sky can choose a cell beyond its image. */
    SkyPlace place = {.column = tile.column.index * tables->cells->columns + column.index + 1,
                      .row = tile.row.index * tables->cells->rows + row.index};
    place.column = select_int(place.column > sky->width, integer(1), place.column);
    place.row &= place.row <= sky->height;
    SkyCell cell = sky_cell(sampling->scene, place.column, place.row);
    SkyShares s = sky_shares(sky, &cell);
    Real y =
        sample_ramp(s.corners[0][0] + s.corners[0][1], s.corners[1][0] + s.corners[1][1], row.rest);
    Real x = sample_ramp(s.corners[0][0] * (1 - y) + s.corners[1][0] * y,
                         s.corners[0][1] * (1 - y) + s.corners[1][1] * y, column.rest);
    place.within = (Vec2){x, y};

    Segment band = sky_band(sky, place.row);
    Angle polar = angle_of_turns(0.5F * lerp(band.enter, band.leave, y));
    Real sine = absolute(polar.sin);
    Angle azimuth =
        angle_of_turns((to_real(place.column) - sky_border(sky) + x) / (float)sky->width - 0.5F);
    Frame rows = sky_rotation(sky);
    Vec3 direction = to_local(&rows, (Vec3){sine * azimuth.cos, polar.cos, sine * azimuth.sin});
    Real pdf = sky_point_pdf(sky, &s, place, probability, sine);
    Rgb radiance = masked3(pdf > 0, mul(sky_texel(&cell, place.within), vec3(sky->color)));
    return (LightSample){direction, real(FAR), radiance, pdf, {0}};
}

/* The sky's radiance from `direction`, and the pdf with which `sky_sample` finds that. */
static inline Rgb sky_radiance(const Sampling *sampling, Vec3 direction, const SkyChoice *tables,
                               Real *pdf) {
    const Environment *sky = &sampling->scene->description.world.environment;
    *pdf = real(1 / (4 * PI));
    if (!tables->cells) return vec3(sky->color);
    Real sine;
    SkyPlace place = sky_place(sky, direction, &sine);
    SkyCell cell = sky_cell(sampling->scene, place.column, place.row);
    SkyShares shares = sky_shares(sky, &cell);
    const GridTables *cells = tables->cells;
    Int x = truncated((to_real(place.column) - 0.5F) / (float)cells->columns);
    Int y = truncated((to_real(place.row) + 0.5F) / (float)cells->rows);
    Real probability =
        probability_in_grid(&tables->tiles, tables->table, x, y) *
        probability_in_grid(cells, y * tables->tiles.columns + x,
                            place.column - 1 - x * cells->columns, place.row - y * cells->rows);
    *pdf = sky_point_pdf(sky, &shares, place, probability, sine);
    return mul(sky_texel(&cell, place.within), vec3(sky->color));
}
