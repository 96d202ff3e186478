#include "truth/sampling/sky_tables.h"

#include <stdlib.h>

#include "math/distribution.h"

#define MOST_TILES (SKY_TILE_COLUMNS * SKY_TILE_COLUMNS / 2)
#define DIM_SKY_SHARE 0.1 /* Of a cell's brightness, which it keeps however dim it is. */
#define LEAST_COSINE 0.04 /* Keeps every tile within reach. */
#define COSINE_DOUBT 0.2  /* How far a tile and a lattice point may be off. */
#define BLIND_SHARE 0.15  /* Of the samples, which do not heed what a guide has seen. */
#define SUN_BRIGHTNESS 8  /* In means of the sky. */

/* Writes one table from weights by rows, and returns their sum. `sums` has room for a column. */
static double build_grid(const GridTables *tables, const double *weights, double *sums,
                         uint32_t *totals) {
    size_t columns = (size_t)tables->columns, rows = (size_t)tables->rows;
    for (size_t row = 0; row < rows; row++)
        sums[row] = build_distribution(weights + row * columns, columns,
                                       totals + rows + 1 + row * (columns + 1));
    return build_distribution(sums, rows, totals);
}

/* For tables that this file has allocated. */
static uint32_t *table_at(const GridTables *tables, size_t index) {
    return (uint32_t *)tables->totals + index * (size_t)grid_table_size(tables);
}

static bool allocate_grids(GridTables *tables, int32_t columns, int32_t rows, size_t count) {
    *tables = (GridTables){NULL, columns, rows};
    tables->totals = malloc(count * (size_t)grid_table_size(tables) * sizeof(uint32_t));
    return tables->totals != NULL;
}

/* In proportion to the mean over the cell. `column` counts from 0. */
static double cell_brightness(const Description *d, size_t column, size_t row) {
    const Environment *sky = &d->world.environment;
    if (sky->texels < 0) return d3_total(d3(sky->color));
    size_t stride = 3 * ((size_t)sky->width + 2);
    const float *texel = floats_of(d, sky->texels) + row * stride + 3 * (column + 1);
    Double3 sum = d3(texel);
    if (!sky->nearest)
        sum =
            d3_add(d3_add(sum, d3(texel + 3)), d3_add(d3(texel + stride), d3(texel + stride + 3)));
    return d3_dot(sum, d3(sky->color));
}

/* A row of cells, in the image's own space. */
typedef struct {
    double height, middle; /* Of its band of the unit sphere. */
} Band;

static Band band_of(const Environment *sky, size_t row) {
    double top = (double)row - sky_border(sky), step = acos(-1) / sky->height;
    double upper = cos(step * larger(top, 0)), lower = cos(step * fmin(top + 1, sky->height));
    return (Band){upper - lower, (upper + lower) / 2};
}

/* Over the sphere, with no cell counted as more than `most`. A few thousand cells will do. */
static double mean_brightness(const Description *d, double most) {
    const Environment *sky = &d->world.environment;
    size_t step = (size_t)sky->height / 64 + 1;
    double sum = 0, area = 0;
    for (size_t row = 0; row <= (size_t)sky->height; row += step) {
        double height = band_of(sky, row).height;
        for (size_t column = 0; column < (size_t)sky->width; column += step)
            sum += height * smaller(cell_brightness(d, column, row), most), area += height;
    }
    return sum / area;
}

/* Weighs each cell by its solid angle, and by how far its brightness is above `level`.
   `around` has the cosine and sine of each column's azimuth. */
static void build_tile(const SkyTables *tables, const Description *d, double level, size_t tile,
                       const double (*around)[2], double *weights) {
    const Environment *sky = &d->world.environment;
    size_t columns = (size_t)tables->cells.columns, rows = (size_t)tables->cells.rows;
    size_t left = tile % (size_t)tables->tiles.columns * columns;
    size_t top = tile / (size_t)tables->tiles.columns * rows;
    Double3 direction = {0, 0, 0};
    for (size_t y = 0; y < rows; y++) {
        Band band = band_of(sky, top + y);
        double sine = sqrt(1 - band.middle * band.middle);
        for (size_t x = 0; x < columns; x++) {
            weights[y * columns + x] = 0;
            if (top + y > (size_t)sky->height || left + x >= (size_t)sky->width) continue;
            double brightness = cell_brightness(d, left + x, top + y);
            double weight = band.height * larger(brightness - level, DIM_SKY_SHARE * brightness);
            const double *way = around[left + x];
            direction =
                d3_madd((Double3){sine * way[0], band.middle, sine * way[1]}, weight, direction);
            weights[y * columns + x] = weight;
        }
    }
    tables->list[tile] = (SkyTile){build_grid(&tables->cells, weights, weights + rows * columns,
                                              table_at(&tables->cells, tile)),
                                   d3_unit(d3_transform(sky->rotation, direction), d3_all(0))};
}

void sky_tables_adapt(const SkyTables *tables, Double3 normal, const float *visible,
                      uint32_t *totals) {
    double weights[MOST_TILES], sums[SKY_TILE_COLUMNS], all = 0, seen = 0;
    double doubt = COSINE_DOUBT + sqrt(larger(1 - d3_dot(normal, normal), 0));
    int32_t count = tables->tiles.columns * tables->tiles.rows;
    for (int32_t i = 0; i < count; i++) {
        double cosine = d3_dot(normal, tables->list[i].direction);
        double blurred = larger(cosine, (cosine + doubt) / 2);
        all += weights[i] = tables->list[i].weight * larger(blurred, LEAST_COSINE);
        seen += visible ? weights[i] * visible[i] : 0;
    }
    for (int32_t i = 0; visible && seen > 0 && i < count; i++)
        weights[i] *= BLIND_SHARE + (1 - BLIND_SHARE) * all / seen * visible[i];
    build_grid(&tables->tiles, weights, sums, totals);
}

static int32_t divided_up(int32_t whole, int32_t part) {
    return (whole + part - 1) / part;
}

static bool build_tables(SkyTables *tables, const Description *d, double level, bool is_product) {
    const Environment *sky = &d->world.environment;
    int32_t width = divided_up(sky->width, SKY_TILE_COLUMNS);
    int32_t height = divided_up(sky->height + 1, SKY_TILE_COLUMNS / 2);
    int32_t columns = divided_up(sky->width, width), rows = divided_up(sky->height + 1, height);
    int32_t points = is_product ? NORMAL_SIDE * NORMAL_SIDE * NORMAL_SIDE : 1;
    double *weights = calloc((size_t)height * ((size_t)width + 1), sizeof(double));
    double (*around)[2] = malloc((size_t)sky->width * sizeof *around);
    tables->list = calloc(MOST_TILES, sizeof(SkyTile));
    bool allocated = weights && around && tables->list &&
                     allocate_grids(&tables->tiles, columns, rows, (size_t)points) &&
                     allocate_grids(&tables->cells, width, height, (size_t)columns * (size_t)rows);
    if (allocated) {
        for (int32_t x = 0; x < sky->width; x++) {
            double azimuth = acos(-1) * (2 * (x + 1.5 - sky_border(sky)) / sky->width - 1);
            around[x][0] = cos(azimuth), around[x][1] = sin(azimuth);
        }
        for (size_t tile = 0; tile < (size_t)columns * (size_t)rows; tile++)
            build_tile(tables, d, level, tile, around, weights);
        for (int32_t point = 0; point < points; point++) {
            int32_t x = point % NORMAL_SIDE, y = point / NORMAL_SIDE % NORMAL_SIDE;
            int32_t z = point / (NORMAL_SIDE * NORMAL_SIDE);
            Double3 normal = d3_sub((Double3){x, y, z}, d3_all(NORMAL_STEPS));
            sky_tables_adapt(tables, is_product ? d3_unit(normal, d3_all(0)) : d3_all(0), NULL,
                             table_at(&tables->tiles, (size_t)point));
        }
    }
    free(weights), free((void *)around);
    return allocated;
}

/* BSDF samples find the dim parts of a sky well, so light samples that work beside them should go
   to the rest: the MIS compensation of Karlík et al. 2019. The level leaves a sun out, or a face
   that is turned from it would find all the rest dim. */
bool sky_tables_build(SkyTables tables[2], const Description *d) {
    if (!build_tables(&tables[0], d, 0, false)) return false;
    if (d->world.environment.texels < 0) return true;
    double level = mean_brightness(d, INFINITY);
    for (int turn = 0; turn < 3; turn++)
        level = mean_brightness(d, SUN_BRIGHTNESS * level);
    return build_tables(&tables[1], d, level, true);
}

void sky_tables_release(SkyTables tables[2]) {
    for (int i = 0; i < 2; i++)
        free((void *)tables[i].tiles.totals), free((void *)tables[i].cells.totals),
            free(tables[i].list);
}
