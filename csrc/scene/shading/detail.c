#include "scene/shading/detail.h"

#include "math/constants.h"
#include "scene/geometry/facet.h"
#include "scene/shading/layers.h"
#include "scene/shading/material_kinds.h"

/* The surface at one point, before its material has a say. */
typedef struct {
    Double3 normal;
    Double3 right, up;    /* Where u grows and where v falls: the right and top of a texture. */
    double handedness;    /* If not 0, `up` is normal × right times this. */
    Double3 per_u, per_v; /* The derivatives of position. Only a bump map needs them. */
    float color[4];
} Patch;

static const Double3 NOWHERE = {0, 0, 0};

static void sphere_patch(const Shape *shape, const Material *material, Double3 position,
                         Patch *patch, Coordinates *uv) {
    Double3 n = patch->normal = d3_unit(d3_sub(position, d3(shape->position)), patch->normal);
    const float *m = shape->linear; /* A multiple of a rotation, so its transpose undoes it. */
    Double3 local = d3_madd(d3(m + 6), n.z, d3_madd(d3(m + 3), n.y, d3_scale(d3(m), n.x)));
    uv->sets[0][0] = uv->sets[1][0] = (float)(0.5 - atan2(local.z, local.x) / (2 * PI));
    uv->sets[0][1] = uv->sets[1][1] = (float)(atan2(hypot(local.x, local.z), local.y) / PI);
    patch->right = d3_transform(m, (Double3){local.z, 0, -local.x});
    patch->handedness = shape->flags & SHAPE_MIRRORED ? -1 : 1;
    if (material->bump_texture < 0) return;
    Double3 south = d3_scale(d3_cross(patch->right, n), patch->handedness);
    patch->per_u = d3_scale(patch->right, 2 * PI * shape->radius / d3_dot(local, local));
    patch->per_v = d3_scale(d3_unit(south, NOWHERE), PI * shape->radius);
}

/* The angle of (x, y) as a share of a turn, from 0 to 1. */
static float turn_of(double x, double y) {
    return (float)(atan2(y, x) / (2 * PI) + (y < 0));
}

static void cylinder_patch(const Shape *shape, Double3 position, Patch *patch, Coordinates *uv) {
    const float *m = shape->linear; /* Orthonormal, so its transpose undoes it. */
    Double3 p = d3_sub(position, d3(shape->position));
    Double3 local = d3_madd(d3(m + 6), p.z, d3_madd(d3(m + 3), p.y, d3_scale(d3(m), p.x)));
    uv->sets[0][0] = uv->sets[1][0] = turn_of(local.x, local.y);
    uv->sets[0][1] = uv->sets[1][1] = (float)(0.5 - local.z / (2 * shape->half_length));
    patch->normal = d3_unit(d3_transform(m, (Double3){local.x, local.y, 0}), patch->normal);
    patch->right = d3_transform(m, (Double3){-local.y, local.x, 0});
    patch->up = cylinder_axis(shape);
    patch->per_u = d3_scale(patch->right, 2 * PI);
    patch->per_v = d3_scale(patch->up, -2 * shape->half_length);
}

/* For the point (x, y) of the unit disc, whose square is `span`. */
static void map_polar(const Shape *shape, const Span *span, double x, double y, Patch *patch,
                      Coordinates *uv) {
    Double3 outward = d3_madd(span->u, x, d3_scale(span->v, y)),
            around = d3_madd(span->u, -y, d3_scale(span->v, x));
    float radius = (float)hypot(x, y), turn = turn_of(x, y);
    bool is_radial = shape->mapping == MAPPING_RADIAL;
    uv->sets[0][0] = is_radial ? radius : turn, uv->sets[0][1] = is_radial ? 1 - turn : radius;
    patch->right = is_radial ? outward : around;
    patch->up = is_radial ? around : d3_scale(outward, -1);
    /* The square's sides are two radii long. */
    Double3 per_radius = d3_scale(outward, radius > 0 ? 0.5 / radius : 0);
    patch->per_u = is_radial ? per_radius : d3_scale(around, PI);
    patch->per_v = is_radial ? d3_scale(around, -PI) : per_radius;
}

/* A face's three vertices, and their weights at a point. */
typedef struct {
    const uint32_t *vertices;
    double weights[3];
} Mixture;

static double unit_clamp(double x, double high) {
    return x > 0 ? (x < high ? x : high) : 0;
}

/* A hit may lie this far past its face's edge, as a share of the face. On a vast one, UVs that
   stopped at the edge would smear a texture along it. */
#define PAST_EDGE 1e-5

static double face_clamp(double x, double high) {
    return unit_clamp(x + PAST_EDGE, high + 2 * PAST_EDGE) - PAST_EDGE;
}

static Mixture mixture_at(const Description *d, const Shape *shape, int32_t face, const Span *span,
                          Double3 position) {
    Double3 across = d3_cross(span->u, span->v), offset = d3_sub(position, span->corner);
    double inverse = 1 / d3_dot(across, across);
    double a = face_clamp(d3_dot(d3_cross(offset, span->v), across) * inverse, 1);
    double b = face_clamp(d3_dot(d3_cross(span->u, offset), across) * inverse,
                          shape->flags & SHAPE_PARALLELOGRAMS ? 1 : 1 - a);
    return (Mixture){corners_of(d, shape, face), {1 - a - b, a, b}};
}

static inline void interpolate(const float *values, size_t width, const Mixture *at, float *out) {
    for (size_t c = 0; c < width; c++) {
        double sum = 0;
        for (int k = 0; k < 3; k++)
            sum += at->weights[k] * values[width * at->vertices[k] + c];
        out[c] = (float)sum;
    }
}

/* Where the UVs have no area, this leaves `right` and `up` alone, and returns 0. Otherwise those
   are as long as the derivatives of position times the area that it returns. */
static double tangents_from_uvs(const float *uvs, const uint32_t *vertices, const Span *span,
                                Patch *patch) {
    const float *a = uvs + 2 * (size_t)vertices[0], *b = uvs + 2 * (size_t)vertices[1],
                *c = uvs + 2 * (size_t)vertices[2];
    double u1 = b[0] - a[0], v1 = b[1] - a[1], u2 = c[0] - a[0], v2 = c[1] - a[1];
    double area = u1 * v2 - u2 * v1, sign = area < 0 ? -1 : 1;
    if (area == 0) return 0;
    patch->right = d3_madd(span->v, -sign * v1, d3_scale(span->u, sign * v2));
    patch->up = d3_madd(span->v, -sign * u1, d3_scale(span->u, sign * u2));
    return fabs(area);
}

static void derivatives_from_uvs(const float *uvs, const uint32_t *vertices, const Span *span,
                                 Patch *patch) {
    Patch own;
    double area = tangents_from_uvs(uvs, vertices, span, &own);
    if (area == 0) return;
    patch->per_u = d3_scale(own.right, 1 / area), patch->per_v = d3_scale(own.up, -1 / area);
}

static void face_patch(const Description *d, const Shape *shape, const Material *material,
                       int32_t face, Double3 position, Patch *patch, Coordinates *uv) {
    Span span = span_of(d, shape, face);
    Mixture at = mixture_at(d, shape, face, &span, position);
    float values[4];
    for (int set = 0; set < 2; set++) {
        if (shape->uvs[set] >= 0) interpolate(floats_of(d, shape->uvs[set]), 2, &at, uv->sets[set]);
    }
    if (shape->colors >= 0) {
        bool has_alpha = d->buffers[shape->colors].words >= 4 * (size_t)shape->vertex_count;
        interpolate(floats_of(d, shape->colors), has_alpha ? 4 : 3, &at, patch->color);
        for (int c = 0; c < 4; c++)
            patch->color[c] = (float)unit_clamp(patch->color[c], 1);
    }
    double mirror = shape->flags & SHAPE_MIRRORED ? -1 : 1;
    if (mirror * d3_dot(d3_cross(span.u, span.v), patch->normal) < 0)
        patch->normal = d3_scale(patch->normal, -1);
    if (shape->normals >= 0) {
        interpolate(floats_of(d, shape->normals), 3, &at, values);
        patch->normal = d3_unit(d3_transform(shape->normal_matrix, d3(values)), patch->normal);
    }
    if (shape->mapping != MAPPING_PLANAR) {
        map_polar(shape, &span, 2 * at.weights[1] - 1, 2 * at.weights[2] - 1, patch, uv);
        return;
    }
    int32_t heights =
        material->bump_texture < 0 ? -1 : shape->uvs[d->textures[material->bump_texture].uv_set];
    if (heights >= 0) derivatives_from_uvs(floats_of(d, heights), at.vertices, &span, patch);
    if (!(shape->flags & SHAPE_NEEDS_TANGENT)) return;
    int32_t normal_map = material->normal_texture;
    int32_t uvs = shape->uvs[normal_map < 0 ? 0 : d->textures[normal_map].uv_set];
    patch->right = span.u;
    if (shape->tangents >= 0) {
        interpolate(floats_of(d, shape->tangents), 4, &at, values);
        patch->right = d3_transform(shape->linear, d3(values));
        patch->handedness = values[3] < 0 ? -mirror : mirror;
    } else if (uvs >= 0) {
        tangents_from_uvs(floats_of(d, uvs), at.vertices, &span, patch);
    }
}

static TangentSpace tangent_space(const Shape *shape, const Patch *patch) {
    Double3 normal = patch->normal, right = patch->right;
    if (!(shape->flags & SHAPE_NEEDS_TANGENT)) return (TangentSpace){NOWHERE, NOWHERE, normal};
    Double3 tangent = d3_unit(d3_madd(normal, -d3_dot(right, normal), right), NOWHERE);
    Double3 bitangent = d3_cross(normal, tangent);
    double side = patch->handedness != 0 ? patch->handedness : d3_dot(bitangent, patch->up);
    return (TangentSpace){tangent, d3_scale(bitangent, side < 0 ? -1 : 1), normal};
}

static float opacity_of(const Description *d, const Material *material, const Coordinates *uv,
                        float vertex_alpha) {
    float texel[3] = {1, 1, 1};
    if (material->opacity_texture >= 0) look_up(d, material->opacity_texture, uv, texel);
    float opacity = (float)unit_clamp(material->opacity * texel[0] * vertex_alpha, 1);
    return material->alpha_cutoff < 0 ? opacity : (float)(opacity >= material->alpha_cutoff);
}

void opacity_color_at(const Description *d, int32_t index, const Coordinates *uv, float rgb[3]) {
    const Material *material = &d->materials[index];
    float texel[3] = {1, 1, 1};
    if (material->opacity_color_texture >= 0)
        look_up(d, material->opacity_color_texture, uv, texel);
    for (int c = 0; c < 3; c++)
        rgb[c] = (float)unit_clamp(material->opacity_color[c] * texel[c], 1);
}

static inline Patch patch_at(const Description *d, const FacePoint *point, Coordinates *uv) {
    const Shape *shape = &d->shapes[point->shape];
    const Material *material = &d->materials[point->material];
    Patch patch = {.normal = d3(point->normal), .color = {1, 1, 1, 1}};
    *uv = (Coordinates){{{0}}};
    if (shape->flags & SHAPE_CYLINDER)
        cylinder_patch(shape, d3(point->position), &patch, uv);
    else if (shape->face_count == 0)
        sphere_patch(shape, material, d3(point->position), &patch, uv);
    else
        face_patch(d, shape, material, point->face, d3(point->position), &patch, uv);
    return patch;
}

/* The normal of the surface that is raised by `scale` times the texture (Blinn 1978). As in
   Mitsuba, it has the bilinear texture's exact slopes, and leaves out the surface's curvature. */
static Double3 bumped_normal(const Description *d, int32_t texture, const Coordinates *uv,
                             const Patch *patch, double scale) {
    double slopes[2];
    look_up_slopes(d, texture, uv, slopes);
    Double3 n = patch->normal, towards_u = d3_cross(patch->per_v, n);
    double area = d3_dot(patch->per_u, towards_u);
    if (area == 0) return n;
    Double3 gradient =
        d3_madd(towards_u, slopes[0], d3_scale(d3_cross(n, patch->per_u), slopes[1]));
    return d3_unit(d3_madd(gradient, -scale / (area * d->world.length_unit), n), n);
}

/* The patch with the derivatives that a material's bump map is to use. */
static Patch bump_patch(const Description *d, const Material *material, const TangentSpace *space,
                        Patch patch) {
    if (material->bump_frame == BUMP_DERIVATIVES) return patch;
    double length = material->bump_frame == BUMP_UNIT ? 1 / d->world.length_unit
                                                      : d3_dot(patch.per_u, space->tangent);
    patch.per_u = d3_scale(space->tangent, length);
    patch.per_v = d3_scale(space->bitangent, -length);
    return patch;
}

static Double3 shading_normal(const Description *d, const FacePoint *point, const Coordinates *uv,
                              const Patch *patch, const TangentSpace *space) {
    const Material *material = &d->materials[point->material];
    if (material->normal_texture < 0 && material->bump_texture < 0) return space->normal;
    bool is_back = d3_dot(space->normal, d3(point->normal)) < 0;
    float scale = is_back ? material->back_normal_scale : material->normal_scale, texel[3];
    if (point->is_turned) scale = -scale;
    if (material->bump_texture >= 0) {
        Patch framed = bump_patch(d, material, space, *patch);
        return bumped_normal(d, material->bump_texture, uv, &framed, scale);
    }
    look_up(d, material->normal_texture, uv, texel);
    return mapped_normal(space, texel, scale);
}

/* Every textured hit comes here, so all that it calls is inlined. */
static __attribute__((flatten)) void component_detail(const Description *d, const FacePoint *point,
                                                      Detail *detail) {
    const Shape *shape = &d->shapes[point->shape];
    const Material *material = &d->materials[point->material];
    Patch patch = patch_at(d, point, &detail->uv);
    textured_parameters(d, material, &detail->uv, detail->parameters);
    for (int c = 0; c < 3; c++)
        detail->parameters[c] *= patch.color[c];
    detail->opacity = opacity_of(d, material, &detail->uv, patch.color[3]);
    detail->unused = 0;

    TangentSpace space = tangent_space(shape, &patch);
    Double3 shading = shading_normal(d, point, &detail->uv, &patch, &space),
            tangent = space.tangent;
    double side = d3_dot(shading, d3(point->normal)) < 0 ? -1 : 1;
    if (material->kind == MATERIAL_layered && (shape->flags & SHAPE_NEEDS_TANGENT))
        tangent = orient_layers(material, &space, shading, side, detail->parameters);
    d3_store(d3_scale(shading, side), detail->normal);
    d3_store(tangent, detail->tangent);
    if (!material->flips_hidden_normals && !material->shadows_bumps) return;
    side = d3_dot(space.normal, d3(point->normal)) < 0 ? -1 : 1;
    d3_store(d3_scale(space.normal, side), detail->plain_normal);
}

static float weight_of_second(const Description *d, const Material *mix, const FacePoint *point) {
    if (mix->parameters[MIX_BY_SIDE] != 0) return point->is_back;
    if (mix->textures[MIX_WEIGHT] < 0) return mix->parameters[MIX_WEIGHT];
    Coordinates uv;
    float texel[3];
    patch_at(d, point, &uv);
    look_up(d, mix->textures[MIX_WEIGHT], &uv, texel);
    return texel[0];
}

Component component_at(const Description *d, const FacePoint *point, float u) {
    Component component = {point->material, 1};
    for (float start = 0; d->materials[component.material].kind == MATERIAL_mix;) {
        const Material *mix = &d->materials[component.material];
        float weight = weight_of_second(d, mix, point);
        float split =
            weight < 1 ? component.end - fmaxf(weight, 0) * (component.end - start) : start;
        if (u < split)
            component = (Component){mix->children[0], split};
        else
            component.material = mix->children[1], start = split;
    }
    return component;
}

/* Describes the component at `u`, moves `u` on to the next, and gives its weight. */
static float next_detail(const Description *d, FacePoint *point, float *u, Detail *detail) {
    Component component = component_at(d, point, *u);
    float weight = component.end - *u;
    point->material = component.material, *u = component.end;
    component_detail(d, point, detail);
    return weight;
}

void detail_at(const Description *d, const FacePoint *point, Detail *detail) {
    if (d->materials[point->material].kind != MATERIAL_mix) {
        component_detail(d, point, detail);
        return;
    }
    Double3 color = NOWHERE;
    float opacity = 0, heaviest = 0;
    for (float u = 0; u < 1;) {
        FacePoint one = *point;
        Detail own;
        float weight = next_detail(d, &one, &u, &own);
        color = d3_madd(d3(own.parameters), weight, color), opacity += weight * own.opacity;
        if (weight > heaviest) heaviest = weight, *detail = own;
    }
    d3_store(color, detail->parameters);
    detail->opacity = fminf(opacity, 1);
}

void opacity_at(const Description *d, const FacePoint *point, double rgb[3]) {
    rgb[0] = rgb[1] = rgb[2] = 0;
    for (float u = 0; u < 1;) {
        FacePoint one = *point;
        Detail own;
        float weight = next_detail(d, &one, &u, &own), color[3];
        opacity_color_at(d, one.material, &own.uv, color);
        for (int c = 0; c < 3; c++)
            rgb[c] += (double)weight * color[c] * own.opacity;
    }
}
