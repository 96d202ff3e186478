/* Distributions over the cells of an image sky (scene/environment.h), in two levels: a tile, and a
   cell of it. There is a distribution over tiles for each of many normals, so that samples follow
   radiance times cosine. Those within the tiles are shared. */
#pragma once

#include "math/double3.h"
#include "scene/description.h"

#define SKY_TILE_COLUMNS 32 /* At most, and half as many rows. */

/* A normal counts as the nearest point of a lattice with this many steps from 0 to 1. The lattice's
   centre stands for no normal. */
#define NORMAL_STEPS 4
#define NORMAL_SIDE (2 * NORMAL_STEPS + 1)

/* Distributions of math/distribution.h over grids of one size, end to end. Each is the totals over
   its rows, and then those within each row. */
typedef struct {
    const uint32_t *totals;
    int32_t columns, rows;
} GridTables;

static inline int32_t grid_table_size(const GridTables *tables) {
    return tables->rows + 1 + tables->rows * (tables->columns + 1);
}

typedef struct {
    double weight;     /* Of all its cells. */
    Double3 direction; /* Their mean, in the world. */
} SkyTile;

typedef struct {
    GridTables tiles; /* One; or one for each point of the lattice. */
    GridTables cells; /* For each tile. */
    SkyTile *list;    /* The tiles, row after row. */
} SkyTables;

/* `tables[0]` follows the radiance. `tables[1]` is for light samples that work beside BSDF samples,
   and has the lattice. An even sky has only the first.   Returns false if memory runs out. */
bool sky_tables_build(SkyTables tables[2], const Description *description);

/* Writes the totals over the tiles for vertices of this mean `normal`, which see the share
   `visible` of each tile. */
void sky_tables_adapt(const SkyTables *tables, Double3 normal, const float *visible,
                      uint32_t *totals);

/* Takes zeroed, half-built or finished ones. */
void sky_tables_release(SkyTables tables[2]);
