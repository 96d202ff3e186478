#include "scene/scene.h"

#include <stdlib.h>

#include "math/constants.h"
#include "scene/geometry/trace_limits.h"
#include "scene/shading/material_kinds.h"

/* A box that is flat, or whose opposite faces are not parallel, is just its faces. */
static bool is_solid_box(const Description *d, const Shape *shape) {
    bool solid = (shape->flags & SHAPE_BOX) && shape->face_count == 6 * face_step(shape);
    for (int32_t face = 0; solid && face < shape->face_count; face += 2 * face_step(shape)) {
        Span a = span_of(d, shape, face), b = span_of(d, shape, face + face_step(shape));
        Double3 one = d3_unit(d3_cross(a.u, a.v), (Double3){0, 0, 9}),
                other = d3_unit(d3_cross(b.u, b.v), (Double3){0, 9, 0});
        solid = d3_length(d3_add(one, other)) < ROUNDOFF;
    }
    return solid;
}

static Form form_of(const Description *d, const Shape *shape) {
    if (shape->face_count == 0) return shape->flags & SHAPE_CYLINDER ? FORM_CYLINDER : FORM_SPHERE;
    if (shape->flags & SHAPE_DISC) return FORM_DISC;
    if (is_solid_box(d, shape)) return FORM_BOX;
    return shape->flags & SHAPE_PARALLELOGRAMS ? FORM_PARALLELOGRAM : FORM_TRIANGLE;
}

/* The same triangle, starting at the corner opposite its longest edge. */
static Span opposite_longest_edge(Span span) {
    for (int turn = 0; turn < 2; turn++) {
        Double3 third = d3_sub(span.v, span.u);
        if (d3_length(third) >= larger(d3_length(span.u), d3_length(span.v))) break;
        span = (Span){d3_add(span.corner, span.u), third, d3_scale(span.u, -1)};
    }
    return span;
}

/* Returns false for a piece without area. */
static bool polygon_of(Span span, Form form, DirectPolygon *polygon) {
    if (form == FORM_TRIANGLE) span = opposite_longest_edge(span);
    Double3 across = d3_cross(span.u, span.v);
    double area = d3_length(across), u = d3_length(span.u), v = d3_length(span.v);
    if (!(area > 0)) return false;
    Double3 normal = d3_scale(across, 1 / area), base = span.corner;
    if (form == FORM_TRIANGLE) {
        double third = d3_length(d3_sub(span.v, span.u));
        polygon->u_limit = (float)(v / third), polygon->v_limit = (float)(u / third);
        polygon->height = (float)(area / third);
    } else {
        base = d3_madd(d3_add(span.u, span.v), 0.5, base);
        polygon->u_limit = (float)(area / v / 2), polygon->v_limit = (float)(area / u / 2);
    }
    Double3 u_edge = d3_scale(span.v, -1 / v), v_edge = d3_scale(span.u, 1 / u);
    d3_store(normal, polygon->normal);
    d3_store(u_edge, polygon->u_edge);
    d3_store(v_edge, polygon->v_edge);
    d3_store(d3_cross(base, u_edge), polygon->u_moment);
    d3_store(d3_cross(base, v_edge), polygon->v_moment);
    polygon->offset = (float)d3_dot(normal, base);
    polygon->tolerance = EDGE_TOLERANCE * (float)(d3_length(base) + (u + v) / 2);
    return true;
}

/* Appends a layer's direct pieces of one form at `next`, and returns where they end. */
static int32_t append_direct(Scene *scene, int32_t layer_flags, Form form, int32_t next) {
    const Description *d = &scene->description;
    for (int32_t i = 0; i < d->shape_count; i++) {
        const Shape *shape = &d->shapes[i];
        if (!(shape->flags & SHAPE_DIRECT) || (shape->flags & LAYER_FLAGS) != layer_flags ||
            form_of(d, shape) != form)
            continue;
        if (shape->face_count == 0 && shape->radius > 0) facet_of(d, i, 0, &scene->facets[next++]);
        for (int32_t face = 0; face < shape->face_count; face += face_step(shape)) {
            if (polygon_of(span_of(d, shape, face), form, &scene->polygons[next]))
                facet_of(d, i, face, &scene->facets[next++]);
        }
    }
    return next;
}

/* Makes each flat piece's test and facet hold the very same plane, and opposite faces parallel. */
static void share_planes(Scene *scene, const Layer *layer) {
    for (int32_t i = layer->first_box; i < layer->end; i++) {
        DirectPolygon *polygon = &scene->polygons[i];
        if (i < layer->first_parallelogram && (i - layer->first_box) % 2) {
            d3_store(d3_scale(d3(polygon[-1].normal), -1), polygon->normal);
            polygon[-1].opposite = -polygon->offset;
        }
        Facet *facet = &scene->facets[i];
        if (facet->radius > 0) continue;
        float side = facet->flags & SHAPE_MIRRORED ? -1 : 1;
        d3_store(d3_scale(d3(polygon->normal), side), facet->normal);
        facet->level = side * polygon->offset;
    }
}

/* Leaves a piece's facet zeroed if it has no area. */
static bool describe_rounds(Scene *scene) {
    const Description *d = &scene->description;
    for (int32_t i = 0; i < d->shape_count; i++) {
        const Shape *shape = &d->shapes[i];
        if (!(shape->flags & SHAPE_ROUND) || (shape->flags & SHAPE_DIRECT)) continue;
        if (!scene->rounds) scene->rounds = calloc((size_t)d->shape_count, sizeof(RoundPiece));
        if (!scene->rounds) return false;
        RoundPiece *piece = &scene->rounds[i];
        if (shape->face_count ? !polygon_of(span_of(d, shape, 0), FORM_DISC, &piece->polygon)
                              : !(shape->radius > 0))
            continue;
        facet_of(d, i, 0, &piece->facet);
        Double3 centre = d3(piece->facet.anchor), extent = round_extent(d, shape);
        double margin = 8 * EDGE_TOLERANCE * (d3_length(centre) + d3_length(extent));
        extent = d3_add(extent, (Double3){margin, margin, margin});
        d3_store(d3_sub(centre, extent), piece->bounds.low);
        d3_store(d3_add(centre, extent), piece->bounds.high);
    }
    return true;
}

/* Floats interpolate such UVs to within a hundredth of a texel. */
static bool has_small_uvs(const Description *d, const Shape *shape) {
    bool small = true;
    for (size_t i = 0; shape->uvs[0] >= 0 && i < 2 * (size_t)shape->vertex_count; i++)
        small &= fabsf(floats_of(d, shape->uvs[0])[i]) <= 16;
    return small;
}

static bool is_plain(const Description *d, const Shape *shape) {
    const Material *m = &d->materials[shape->material];
    return shape->face_count > 0 && shape->mapping == MAPPING_PLANAR && shape->colors < 0 &&
           shape->uvs[1] < 0 && !(shape->flags & (SHAPE_NEEDS_TANGENT | SHAPE_TRANSLUCENT)) &&
           m->kind != MATERIAL_mix && m->normal_texture < 0 && m->bump_texture < 0 &&
           m->opacity_texture < 0 && m->opacity_color_texture < 0 && !m->flips_hidden_normals &&
           !m->shadows_bumps && (!m->textured_count || has_small_uvs(d, shape));
}

static bool mark_shapes(Scene *scene) {
    Description *d = &scene->description;
    Shape *shapes = calloc((size_t)d->shape_count + 1, sizeof(Shape));
    for (int32_t i = 0; shapes && i < d->shape_count; i++) {
        shapes[i] = d->shapes[i];
        shapes[i].flags =
            (shapes[i].flags & ~SHAPE_PLAIN) | (is_plain(d, &shapes[i]) ? SHAPE_PLAIN : 0);
    }
    d->shapes = shapes;
    return shapes && find_contacts(&scene->contacts, d, shapes);
}

/* An even sky gets cells too, so that a guide can sample it. */
static void divide_even_sky(Environment *sky) {
    const float identity[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    if (sky->texels >= 0) return;
    sky->width = 32, sky->height = 15, sky->nearest = false;
    for (int i = 0; i < 9; i++)
        sky->rotation[i] = identity[i];
}

Status scene_build(Scene *scene, const Description *given) {
    *scene = (Scene){.description = *given};
    const Description *d = &scene->description;
    divide_even_sky(&scene->description.world.environment);
    if (!mark_shapes(scene)) return STATUS_OUT_OF_MEMORY;
    for (int32_t i = 0; i < d->medium_count; i++) {
        scene->has_media |= d->media[i].present != 0;
        scene->has_grids |= d->media[i].density.channels != 0;
    }
    scene->has_inner_media = scene->has_media && d->body_count > 0;
    for (const Material *each = d->materials; each < d->materials + d->material_count; each++) {
        scene->kinds |= 1U << each->kind;
        scene->has_normal_rules |= each->flips_hidden_normals || each->shadows_bumps;
    }
    bool has_layer[LAYER_FLAGS + 1] = {false}, needs_embree = false;
    size_t facet_count = 1;
    for (int32_t i = 0; i < d->shape_count; i++) {
        const Shape *shape = &d->shapes[i];
        scene->flags |= shape->flags;
        /* In a sheet, the emission of glass is a layer of its own, which rays pass. */
        if ((shape->flags & SHAPE_TOUCHES) && (shape->flags & (SHAPE_REFRACTS | SHAPE_THIN)) &&
            shape->emitter >= 0)
            scene->flags |= SHAPE_TRANSLUCENT;
        has_layer[shape->flags & LAYER_FLAGS] = true;
        needs_embree |= !(shape->flags & SHAPE_DIRECT);
        facet_count += shape->flags & SHAPE_DIRECT ? (size_t)shape->face_count + 1 : 0;
    }
    if (facet_count >= INT32_MAX) return STATUS_OUT_OF_MEMORY;
    scene->facets = calloc(facet_count, sizeof(Facet));
    scene->polygons = calloc(facet_count, sizeof(DirectPolygon));
    if (!scene->facets || !scene->polygons) return STATUS_OUT_OF_MEMORY;
    scene->facets[0] = (Facet){.shape = -1, .emitter = -1};
    int32_t next = 1;
    for (int32_t flags = 0; flags <= LAYER_FLAGS; flags++) {
        if (!has_layer[flags]) continue;
        Layer *layer = &scene->layers[scene->layer_count++];
        layer->flags = flags;
        layer->first_box = next;
        layer->first_parallelogram = next = append_direct(scene, flags, FORM_BOX, next);
        layer->first_triangle = next = append_direct(scene, flags, FORM_PARALLELOGRAM, next);
        layer->first_sphere = next = append_direct(scene, flags, FORM_TRIANGLE, next);
        layer->first_round = next = append_direct(scene, flags, FORM_SPHERE, next);
        next = append_direct(scene, flags, FORM_DISC, next);
        layer->end = next = append_direct(scene, flags, FORM_CYLINDER, next);
    }
    for (int32_t i = 0; i < scene->layer_count; i++)
        share_planes(scene, &scene->layers[i]);
    if (!describe_rounds(scene)) return STATUS_OUT_OF_MEMORY;
    return needs_embree ? build_hierarchies(scene) : STATUS_OK;
}

void scene_release(Scene *scene) {
    for (int32_t i = 0; i < scene->layer_count; i++) {
        if (scene->layers[i].embree) rtcReleaseScene(scene->layers[i].embree);
    }
    contacts_release(&scene->contacts, scene->description.shape_count);
    free((void *)scene->description.shapes);
    free(scene->facets);
    free(scene->polygons);
    free(scene->rounds);
    *scene = (Scene){0};
}
