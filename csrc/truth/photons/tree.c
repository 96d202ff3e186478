#include "truth/photons/tree.h"

#include <math.h>

#define NODES_PER_LEAF 8

/* Judged from a sample. Where all lie at one point it is `next`, so that each axis has a turn. */
static int widest_axis(const PhotonNode *nodes, size_t count, int next) {
    float low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i += count / 16 + 1) {
        for (int c = 0; c < 3; c++) {
            float x = nodes[i].position[c];
            low[c] = x < low[c] ? x : low[c], high[c] = x > high[c] ? x : high[c];
        }
    }
    int axis = high[1] - low[1] > high[0] - low[0];
    axis = high[2] - low[2] > high[axis] - low[axis] ? 2 : axis;
    return high[axis] > low[axis] ? axis : next;
}

/* Moves the nodes that lie below `pivot`, or with `or_equal` not above it, to the front. */
static size_t partition(PhotonNode *nodes, size_t count, int axis, float pivot, int or_equal) {
    size_t before = 0;
    for (size_t i = 0; i < count; i++) {
        PhotonNode node = nodes[i];
        nodes[i] = nodes[before], nodes[before] = node;
        before += or_equal ? !(node.position[axis] > pivot) : node.position[axis] < pivot;
    }
    return before;
}

/* Quickselect: puts the node of this `rank` in its place. */
static void select_rank(PhotonNode *nodes, size_t count, size_t rank, int axis) {
    for (uint64_t random = count; count > 1;) {
        random = random * 6364136223846793005U + 1;
        float pivot = nodes[(random >> 33) % count].position[axis];
        size_t below = partition(nodes, count, axis, pivot, 0);
        if (rank < below) {
            count = below;
            continue;
        }
        if (!below) {
            below = partition(nodes, count, axis, pivot, 1);
            if (rank < below) return;
        }
        nodes += below, count -= below, rank -= below;
    }
}

static void build(PhotonNode *nodes, size_t count, int next) {
    if (count <= NODES_PER_LEAF) return;
    size_t middle = count / 2;
    int axis = widest_axis(nodes, count, next);
    select_rank(nodes, count, middle, axis);
    nodes[middle].photon_and_axis |= axis;
    build(nodes, middle, (axis + 1) % 3);
    build(nodes + middle + 1, count - middle - 1, (axis + 1) % 3);
}

void photon_tree_build(PhotonNode *nodes, size_t count) {
    build(nodes, count, 0);
}

static inline void offer(const PhotonNode *node, const float point[3], NearestPhotons *nearest) {
    float x = node->position[0] - point[0], y = node->position[1] - point[1],
          z = node->position[2] - point[2], distance2 = x * x + y * y + z * z;
    int at = NEAREST_PHOTONS - 1;
    if (!(distance2 < nearest->distances2[at])) return;
    for (; at > 0 && nearest->distances2[at - 1] > distance2; at--) {
        nearest->distances2[at] = nearest->distances2[at - 1];
        nearest->photons[at] = nearest->photons[at - 1];
    }
    nearest->distances2[at] = distance2, nearest->photons[at] = node->photon_and_axis >> 2;
}

/* `away` has the square of how far the point is outside the nodes' box, along each axis. */
static void search(const PhotonNode *nodes, int32_t count, const float point[3],
                   const float away[3], NearestPhotons *nearest) {
    if (count <= NODES_PER_LEAF) {
        for (int32_t i = 0; i < count; i++)
            offer(&nodes[i], point, nearest);
        return;
    }
    int32_t middle = count / 2, axis = (nodes[middle].photon_and_axis & 3) % 3;
    float past = point[axis] - nodes[middle].position[axis];
    const PhotonNode *runs[2] = {nodes, nodes + middle + 1};
    const int32_t counts[2] = {middle, count - middle - 1}, side = past > 0;
    search(runs[side], counts[side], point, away, nearest);
    float beyond[3] = {away[0], away[1], away[2]};
    beyond[axis] = past * past;
    if (!(beyond[0] + beyond[1] + beyond[2] < nearest->distances2[NEAREST_PHOTONS - 1])) return;
    offer(&nodes[middle], point, nearest);
    search(runs[!side], counts[!side], point, beyond, nearest);
}

void find_nearest_photons(const PhotonMap *map, const float point[3], NearestPhotons *nearest) {
    for (int i = 0; i < NEAREST_PHOTONS; i++)
        nearest->distances2[i] = INFINITY, nearest->photons[i] = -1;
    search(map->nodes, map->node_count, point, (float[3]){0}, nearest);
    nearest->count = 0;
    while (nearest->count < NEAREST_PHOTONS &&
           (uint32_t)nearest->photons[nearest->count] < (uint32_t)map->photon_count)
        nearest->count++;
}
