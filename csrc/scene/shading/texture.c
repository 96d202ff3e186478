#include "scene/shading/texture.h"

#include <math.h>
#include <string.h>

static inline size_t wrap(int64_t texel, int64_t size, int32_t mode) {
    if (texel >= 0 && texel < size) return (size_t)texel;
    if (mode == WRAP_CLAMP) return texel < 0 ? 0 : (size_t)size - 1;
    int64_t period = mode == WRAP_MIRROR ? 2 * size : size;
    /* Far quicker than a remainder, and off by at most one period. */
    texel -= (int64_t)((double)texel / (double)period) * period;
    texel += texel < 0 ? period : 0;
    texel += texel < 0 ? period : texel >= period ? -period : 0;
    return (size_t)(texel < size ? texel : period - 1 - texel);
}

/* The two texels to blend along one axis, and the weight of the second. */
typedef struct {
    size_t first, second;
    float weight;
} Taps;

static inline Taps taps_of(const Texture *texture, size_t axis, const float uv[2]) {
    const float *row = texture->transform + 3 * axis;
    int64_t size = axis ? texture->height : texture->width;
    double x = ((double)row[0] * uv[0] + (double)row[1] * uv[1] + row[2]) * (double)size;
    x = fabs(x) < 0x1p52 ? x - (texture->nearest ? 0 : 0.5) : 0;
    int64_t below = (int64_t)x - ((double)(int64_t)x > x);
    size_t first = wrap(below, size, texture->wrap[axis]);
    if (texture->nearest) return (Taps){first, first, 0};
    return (Taps){first, wrap(below + 1, size, texture->wrap[axis]), (float)(x - (double)below)};
}

static float blend(float a, float b, float weight) {
    return a + weight * (b - a);
}

/* The image's value at `index`. A code is decoded here, before texels are blended. */
static inline float value_at(const Description *d, const Texture *texture, size_t index) {
    if (texture->value_size == sizeof(float)) return floats_of(d, texture->texels)[index];
    const uint8_t *bytes = d->buffers[texture->texels].data;
    if (texture->value_size == 1) return floats_of(d, texture->table)[bytes[index]];
    uint16_t code = 0;
    memcpy(&code, bytes + 2 * index, sizeof code);
    return floats_of(d, texture->table)[code];
}

typedef float Texel __attribute__((vector_size(16)));

static inline Texel texel_at(const Description *d, const Texture *texture, size_t x, size_t y) {
    size_t first = (y * (size_t)texture->width + x) * (size_t)texture->stride;
    return (Texel){value_at(d, texture, first + (size_t)texture->channels[0]),
                   value_at(d, texture, first + (size_t)texture->channels[1]),
                   value_at(d, texture, first + (size_t)texture->channels[2]), 0};
}

static inline Texel blend_in_row(const Description *d, const Texture *texture, Taps x, size_t y) {
    Texel left = texel_at(d, texture, x.first, y);
    return left + x.weight * (texel_at(d, texture, x.second, y) - left);
}

__attribute__((flatten)) void look_up(const Description *d, int32_t index, const Coordinates *uv,
                                      float rgb[3]) {
    const Texture *texture = &d->textures[index];
    Taps x = taps_of(texture, 0, uv->sets[texture->uv_set]);
    Taps y = taps_of(texture, 1, uv->sets[texture->uv_set]);
    Texel value = texture->nearest ? texel_at(d, texture, x.first, y.first)
                                   : blend_in_row(d, texture, x, y.first);
    if (!texture->nearest) value += y.weight * (blend_in_row(d, texture, x, y.second) - value);
    for (size_t c = 0; c < 3; c++)
        rgb[c] = texture->scale[c] * value[c];
}

void look_up_slopes(const Description *d, int32_t index, const Coordinates *uv, double slopes[2]) {
    const Texture *texture = &d->textures[index];
    Taps x = taps_of(texture, 0, uv->sets[texture->uv_set]);
    Taps y = taps_of(texture, 1, uv->sets[texture->uv_set]);
    float corners[2][2];
    for (int i = 0; i < 4; i++) {
        size_t texel =
            (i / 2 ? y.second : y.first) * (size_t)texture->width + (i % 2 ? x.second : x.first);
        corners[i / 2][i % 2] =
            value_at(d, texture, texel * (size_t)texture->stride + (size_t)texture->channels[0]);
    }
    double across = blend(corners[0][1] - corners[0][0], corners[1][1] - corners[1][0], y.weight);
    double down = blend(corners[1][0] - corners[0][0], corners[1][1] - corners[0][1], x.weight);
    for (int axis = 0; axis < 2; axis++)
        slopes[axis] = texture->scale[0] * (across * texture->width * texture->transform[axis] +
                                            down * texture->height * texture->transform[3 + axis]);
}

__attribute__((flatten)) void textured_parameters(const Description *d, const Material *material,
                                                  const Coordinates *uv,
                                                  float parameters[MAX_PARAMETERS]) {
    int32_t fetched = -1;
    float rgb[3] = {0};
    memcpy(parameters, material->parameters, sizeof material->parameters);
    for (int i = 0; i < material->textured_count; i++) {
        if (material->textures[i] < 0) continue;
        if (material->textures[i] != fetched) look_up(d, fetched = material->textures[i], uv, rgb);
        parameters[i] = material->parameters[i] * rgb[material->channels[i]];
    }
}
