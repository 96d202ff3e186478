/* The core's records as NumPy dtypes and its constants by name, so that Python repeats neither. */
#include "python/binding.h"

#include "probes/margins.h"
#include "scene/geometry/parts.h"
#include "scene/shading/lobe_shares.h"
#include "techniques/sun_extraction.h"
#include "truth/photons/tree.h"

typedef struct {
    const char *record, *name, *format; /* A format may name a record that is listed earlier. */
    size_t offset, record_size;
} Field;

#define F(Record, name, format) {#Record, #name, format, offsetof(Record, name), sizeof(Record)}

/* clang-format off */
static const Field FIELDS[] = {
    F(Shape, flags, "i4"), F(Shape, material, "i4"), F(Shape, emitter, "i4"),
    F(Shape, prototype, "i4"), F(Shape, vertex_count, "i4"), F(Shape, face_count, "i4"),
    F(Shape, vertices, "i4"), F(Shape, faces, "i4"), F(Shape, normals, "i4"), F(Shape, uvs, "2i4"),
    F(Shape, tangents, "i4"), F(Shape, colors, "i4"), F(Shape, linear, "(3,3)f4"),
    F(Shape, normal_matrix, "(3,3)f4"), F(Shape, position, "3f4"), F(Shape, radius, "f4"),
    F(Shape, power, "f4"), F(Shape, half_length, "f4"), F(Shape, mapping, "i4"),
    F(Shape, residuals, "i4"), F(Shape, rounding, "3f4"),
    F(Shape, order, "i4"), F(Shape, first_body, "i4"), F(Shape, parts, "i4"),

    F(Body, rank, "i4"), F(Body, ior, "f4"), F(Body, medium, "i4"), F(Body, look, "i4"),
    F(Body, shell, "i4"), F(Body, is_cavity, "i4"), F(Body, has_own_ratio, "i4"),

    F(MeshPart, area, "f8"), F(MeshPart, flux, "3f8"), F(MeshPart, moment, "(3,3)f8"),
    F(MeshPart, low, "3f8"), F(MeshPart, high, "3f8"),

    F(Texture, texels, "i4"), F(Texture, width, "i4"), F(Texture, height, "i4"),
    F(Texture, value_size, "i4"), F(Texture, table, "i4"), F(Texture, stride, "i4"),
    F(Texture, channels, "3i4"), F(Texture, wrap, "2i4"), F(Texture, nearest, "i4"),
    F(Texture, uv_set, "i4"), F(Texture, transform, "(2,3)f4"), F(Texture, scale, "3f4"),

    F(Material, parameters, "40f4"), F(Material, textures, "40i4"), F(Material, channels, "40i4"),
    F(Material, kind, "i4"), F(Material, table, "i4"), F(Material, opacity_texture, "i4"),
    F(Material, normal_texture, "i4"), F(Material, opacity, "f4"), F(Material, alpha_cutoff, "f4"),
    F(Material, normal_scale, "f4"), F(Material, back_normal_scale, "f4"),
    F(Material, opacity_color_texture, "i4"), F(Material, opacity_color, "3f4"),
    F(Material, textured_count, "i4"), F(Material, bump_texture, "i4"),
    F(Material, bump_frame, "i4"),
    F(Material, flips_hidden_normals, "i4"), F(Material, shadows_bumps, "i4"),
    F(Material, children, "2i4"), F(Material, flags, "i4"),
    F(Material, eta, "f4"), F(Material, look, "i4"), F(Material, function, "uintp"),

    F(Emitter, color, "3f4"), F(Emitter, axis, "3f4"), F(Emitter, inner, "f4"),
    F(Emitter, outer, "f4"), F(Emitter, falloff, "i4"), F(Emitter, inverse_range, "f4"),
    F(Emitter, texture, "i4"), F(Emitter, shape, "i4"), F(Emitter, position, "3f4"),
    F(Emitter, brightness, "f4"),
    F(Emitter, across, "3f4"), F(Emitter, down, "3f4"),

    F(Sun, direction, "3f4"), F(Sun, color, "3f4"), F(Sun, one_minus_cos, "f4"), F(Sun, brightness, "f4"),

    F(Environment, present, "i4"), F(Environment, hidden, "i4"), F(Environment, texels, "i4"),
    F(Environment, width, "i4"), F(Environment, height, "i4"), F(Environment, nearest, "i4"),
    F(Environment, color, "3f4"), F(Environment, rotation, "(3,3)f4"),

    F(VoxelGrid, to_voxels, "(3,4)f8"), F(VoxelGrid, low, "3f8"), F(VoxelGrid, high, "3f8"),
    F(VoxelGrid, values, "i4"), F(VoxelGrid, size, "3i4"), F(VoxelGrid, channels, "i4"),
    F(VoxelGrid, nearest, "i4"), F(VoxelGrid, wrap, "i4"),

    F(VoxelLattice, first, "3i4"), F(VoxelLattice, side, "3i4"), F(VoxelLattice, count, "3i4"),

    F(Medium, present, "i4"), F(Medium, phase, "i4"), F(Medium, asymmetry, "f4"),
    F(Medium, absorption, "3f4"), F(Medium, scattering, "3f4"), F(Medium, low, "3f4"),
    F(Medium, high, "3f4"), F(Medium, density, "VoxelGrid"), F(Medium, albedo, "VoxelGrid"),
    F(Medium, inverse_peak, "f8"), F(Medium, voxels, "VoxelLattice"), F(Medium, blocks, "VoxelLattice"),
    F(Medium, ranges, "i4"),

    F(World, centre, "3f8"), F(World, length_unit, "f8"), F(World, radiance_unit, "f8"),
    F(World, radius, "f8"), F(World, environment, "Environment"),
    F(World, bodies_low, "3f4"), F(World, bodies_high, "3f4"),

    F(Camera, origin, "3f4"), F(Camera, direction, "3f4"), F(Camera, right, "3f4"),
    F(Camera, down, "3f4"), F(Camera, forward, "3f4"), F(Camera, pixel, "2f4"),
    F(Camera, growth, "2f4"), F(Camera, blur, "f4"), F(Camera, focusing, "f4"),
    F(Camera, far, "f4"), F(Camera, cull_back_faces, "i4"), F(Camera, start, "f4"),
    F(Camera, projection, "i4"),

    F(Sensor, kind, "i4"), F(Sensor, quantity, "i4"), F(Sensor, width, "i4"), F(Sensor, height, "i4"),
    F(Sensor, shape, "i4"), F(Sensor, uv_set, "i4"), F(Sensor, is_back, "i4"),
    F(Sensor, uv_origin, "2f4"), F(Sensor, bands, "3f4"), F(Sensor, radius, "f4"),
    F(Sensor, most_turns, "i4"),

    F(MeterPoint, position, "3f4"), F(MeterPoint, normal, "3f4"),

    F(FilterTable, side, "i4"), F(FilterTable, radius, "f4"), F(FilterTable, masses, "2f4"),
    F(FilterTable, rows, "(2,64)f4"), F(FilterTable, cells, "(64,64)f4"),

    F(Recipe, catches_photons, "i4"), F(Recipe, table, "FilterTable"),
    F(Recipe, seed, "u8"), F(Recipe, camera, "Camera"), F(Recipe, width, "i4"),
    F(Recipe, height, "i4"), F(Recipe, crop, "4i4"), F(Recipe, batch_size, "i4"),
    F(Recipe, max_bounces, "i4"), F(Recipe, estimator, "i4"), F(Recipe, sampler, "i4"),
    F(Recipe, filter, "i4"), F(Recipe, missing_bounces, "i4"),
    F(Recipe, missing_only_in_mirrors, "i4"), F(Recipe, particles_a_sample, "f4"),
    F(Recipe, caustics_only, "i4"), F(Recipe, particle_rates, "8f4"),
    F(Recipe, connections, "i4"), F(Recipe, connection_rates, "8f4"), F(Recipe, solves_chains, "i4"),

    F(ShaftsFrame, camera, "Camera"), F(ShaftsFrame, sun, "Camera"), F(ShaftsFrame, width, "i4"),
    F(ShaftsFrame, height, "i4"), F(ShaftsFrame, map_size, "i4"), F(ShaftsFrame, steps, "i4"),
    F(ShaftsFrame, extinction, "i4"), F(ShaftsFrame, bias, "f4"), F(ShaftsFrame, lead, "f4"),
    F(ShaftsFrame, irradiance, "3f4"), F(ShaftsFrame, ambient, "3f4"), F(ShaftsFrame, low, "3f4"),
    F(ShaftsFrame, high, "3f4"), F(ShaftsFrame, dither, "(4,4)f4"),

    F(ShadowsFrame, seed, "u8"), F(ShadowsFrame, camera, "Camera"), F(ShadowsFrame, width, "i4"),
    F(ShadowsFrame, height, "i4"), F(ShadowsFrame, jitter, "i4"), F(ShadowsFrame, rays, "i4"),
    F(ShadowsFrame, analytic, "i4"), F(ShadowsFrame, product, "i4"), F(ShadowsFrame, clamp, "f4"),

    F(ShadowsPixel, seen, "3f4"), F(ShadowsPixel, unshadowed, "3f4"),
    F(ShadowsPixel, sampled, "3f4"), F(ShadowsPixel, shadowed, "3f4"),
    F(ShadowsPixel, position, "3f4"), F(ShadowsPixel, normal, "3f4"),

    F(SkySplit, scale, "3f8"), F(SkySplit, threshold, "f8"), F(SkySplit, axis, "3f8"),
    F(SkySplit, least_cosine, "f8"), F(SkySplit, cell_width, "i4"), F(SkySplit, cell_height, "i4"),

    F(Excess, color, "3f8"), F(Excess, weight, "f8"), F(Excess, moment, "3f8"),

    F(Part, min_bounces, "i4"), F(Part, max_bounces, "i4"), F(Part, lobes, "i4"),
    F(Part, demodulate, "i4"),

    F(Tally, low, "4i8"), F(Tally, high, "4i8"),

    F(FocalPoint, centre, "3f4"), F(FocalPoint, to_round, "(3,3)f4"), F(FocalPoint, from_round, "(3,3)f4"),
    F(FocalPoint, radius, "f4"), F(FocalPoint, probability, "f4"),

    F(FocalMoments, mass, "f4"), F(FocalMoments, first, "3f4"), F(FocalMoments, second, "(3,3)f4"),
    F(FocalMoments, lengthwise, "(3,3)f4"),

    F(TrainingStep, origin, "3f4"), F(TrainingStep, direction, "3f4"), F(TrainingStep, acceptance_per_pdf, "f4"), F(TrainingStep, ratio_product, "f4"),
    F(TrainingStep, light, "f4"), F(TrainingStep, parent, "i4"), F(TrainingStep, path, "i4"), F(TrainingStep, normal, "3f4"),

    F(RegionSplit, axis, "i4"), F(RegionSplit, value, "f4"),

    F(SkyProbe, region, "i4"), F(SkyProbe, row, "i4"), F(SkyProbe, column, "i4"), F(SkyProbe, is_open, "i4"),

    F(TrainingPath, light, "f4"), F(TrainingPath, rays, "i4"), F(TrainingPath, image, "3f4"),
    F(TrainingPath, blur, "f4"), F(TrainingPath, glare, "f4"),

    F(EmissionRoot, kind, "i4"), F(EmissionRoot, index, "i4"), F(EmissionRoot, extent, "f4"), F(EmissionRoot, axis, "3f4"),
    F(EmissionRoot, tangent, "3f4"), F(EmissionRoot, centre, "3f4"),

    F(EmissionCell, root, "i4"), F(EmissionCell, u, "f4"), F(EmissionCell, v, "f4"), F(EmissionCell, side, "f4"),

    F(TrainingParticle, score, "f8"), F(TrainingParticle, root, "i4"), F(TrainingParticle, u, "f4"),
    F(TrainingParticle, v, "f4"), F(TrainingParticle, side, "f4"), F(TrainingParticle, delta_shape, "i4"),
    F(TrainingParticle, power, "f4"),

    F(Photon, meter, "i4"), F(Photon, miss, "f4"),
    F(Photon, position, "3f4"), F(Photon, back, "3f4"), F(Photon, reach, "f4"),
    F(Photon, unfolded, "f4"), F(Photon, power, "3f4"), F(Photon, throughput, "f4"),
    F(Photon, strength, "f4"), F(Photon, light_pdf, "f4"), F(Photon, hits, "f4"),
    F(Photon, profile, "f4"), F(Photon, pixel, "2f4"), F(Photon, particle, "i4"), F(Photon, depth, "i4"),
    F(Photon, start, "3f4"), F(Photon, start_power, "f4"), F(Photon, light, "i4"),
    F(Photon, source, "i4"), F(Photon, kind, "i4"), F(Photon, flags, "i4"), F(Photon, route, "i4"), F(Photon, last_peak, "f4"),

    F(MirrorPlane, normal, "3f8"), F(MirrorPlane, level, "f8"),

    F(RouteNode, from, "i4"), F(RouteNode, turn, "i4"), F(RouteNode, weight, "f4"),

    F(PhotonNode, position, "3f4"), F(PhotonNode, photon_and_axis, "i4"),

    F(FirstBounce, material, "i4"), F(FirstBounce, lobes, "4f4"),

    F(Gathered, first, "FirstBounce"), F(Gathered, path, "i4"), F(Gathered, photon, "i4"), F(Gathered, light, "f4"),
    F(Gathered, weight, "f4"), F(Gathered, peak, "f4"), F(Gathered, view, "f4"),
    F(Gathered, depth, "i4"), F(Gathered, is_near, "i4"), F(Gathered, is_first, "i4"),
    F(Gathered, began_delta, "i4"),

    F(Highlight, pixel, "2f4"), F(Highlight, light, "f4"), F(Highlight, sample, "f4"),
    F(Highlight, source, "i4"), F(Highlight, bounces, "i4"),

    F(GatheringPath, light, "f4"), F(GatheringPath, sensitivity, "f4"),
    F(GatheringPath, first, "FirstBounce"),
    F(GatheringPath, position, "3f4"), F(GatheringPath, view, "f4"), F(GatheringPath, route, "i4"),

    F(HitRecord, distance, "f8"), F(HitRecord, position, "3f8"), F(HitRecord, origin, "3f8"),
    F(HitRecord, emission, "3f8"), F(HitRecord, shape, "i4"), F(HitRecord, face, "i4"),
    F(HitRecord, front, "i4"), F(HitRecord, rival, "i4"), F(HitRecord, normal, "3f4"), F(HitRecord, shading_normal, "3f4"),
    F(HitRecord, uv, "2f4"), F(HitRecord, albedo, "3f4"),

    F(Obstacle, corners, "(3,3)f8"), F(Obstacle, radius, "f8"), F(Obstacle, neighbors, "3i4"),
    F(Obstacle, shape, "i4"), F(Obstacle, lamp, "i4"), F(Obstacle, flags, "u4"),

    F(ObstacleGroup, rows, "(3,3)f8"), F(ObstacleGroup, position, "3f8"),
    F(ObstacleGroup, stretch, "f8"), F(ObstacleGroup, first_item, "i4"),
    F(ObstacleGroup, item_count, "i4"), F(ObstacleGroup, first_node, "i4"),
    F(ObstacleGroup, leaf_count, "i4"), F(ObstacleGroup, shape, "i4"),
    F(ObstacleGroup, flags, "u4"), F(ObstacleGroup, is_mirrored, "i4"),

    F(Culling, eye, "3f8"), F(Culling, forward, "3f8"), F(Culling, aperture, "f8"),
    F(Culling, is_on, "i4"),

    F(Question, given, "3f4"), F(Question, direction, "3f4"), F(Question, bits, "3u4"),
    F(Question, uv, "2f4"),

    F(Answer, value, "3f4"), F(Answer, pdf, "f4"), F(Answer, direction, "3f4"),
    F(Answer, weight, "3f4"), F(Answer, sampled_pdf, "f4"), F(Answer, through, "3f4"),
    F(Answer, bits, "2u4"),
};
/* clang-format on */

/* Takes over the reference to `value`, which may be NULL after an error. */
static bool put(PyObject *dictionary, const char *key, PyObject *value) {
    bool done = value && PyDict_SetItemString(dictionary, key, value) == 0;
    Py_XDECREF(value);
    return done;
}

/* The dtype of the record whose fields are `first` to `end` - 1. */
static PyObject *dtype_of(const Field *first, const Field *end, PyObject *known) {
    Py_ssize_t count = end - first;
    PyObject *names = PyTuple_New(count), *formats = PyTuple_New(count),
             *offsets = PyTuple_New(count);
    bool complete = names && formats && offsets;
    for (Py_ssize_t i = 0; complete && i < count; i++) {
        PyObject *nested = PyDict_GetItemString(known, first[i].format);
        PyTuple_SetItem(names, i, PyUnicode_FromString(first[i].name));
        PyTuple_SetItem(formats, i,
                        nested ? Py_NewRef(nested) : PyUnicode_FromString(first[i].format));
        PyTuple_SetItem(offsets, i, PyLong_FromSize_t(first[i].offset));
        complete = !PyErr_Occurred();
    }
    PyObject *layout =
        complete ? Py_BuildValue("{sOsOsOsn}", "names", names, "formats", formats, "offsets",
                                 offsets, "itemsize", (Py_ssize_t)first->record_size)
                 : NULL;
    PyArray_Descr *dtype = NULL;
    if (layout) PyArray_DescrConverter(layout, &dtype);
    Py_XDECREF(layout);
    Py_XDECREF(names);
    Py_XDECREF(formats);
    Py_XDECREF(offsets);
    return (PyObject *)dtype;
}

PyObject *describe_records(void) {
    const Field *last = FIELDS + sizeof FIELDS / sizeof FIELDS[0];
    PyObject *dtypes = PyDict_New();
    for (const Field *first = FIELDS, *end = first; dtypes && first < last; first = end) {
        while (end < last && strcmp(end->record, first->record) == 0)
            end++;
        if (!put(dtypes, first->record, dtype_of(first, end, dtypes))) Py_CLEAR(dtypes);
    }
    return dtypes;
}

#define NAMED(constant) {#constant, constant},
#define SHAPE(name) NAMED(SHAPE_##name)
#define MATERIAL(name) NAMED(MATERIAL_##name)
#define LIGHT(name) NAMED(LIGHT_##name)

PyObject *describe_constants(void) {
    /* clang-format off */
    static const struct {
        const char *name;
        long long value;
    } constants[] = {
        SHAPE_FLAGS(SHAPE) MATERIAL_KINDS(MATERIAL) LIGHT_KINDS(LIGHT)
        NAMED(OBSTACLE_VISIBLE) NAMED(OBSTACLE_CASTS) NAMED(OBSTACLE_OPAQUE)
        NAMED(OBSTACLES_PER_LEAF) NAMED(MAX_HULL_BALLS) NAMED(LIGHTING_LIT) NAMED(LIGHTING_SHADOWED)
        NAMED(BUMP_DERIVATIVES) NAMED(BUMP_TANGENT) NAMED(BUMP_UNIT)
        NAMED(MAPPING_PLANAR) NAMED(MAPPING_RADIAL) NAMED(MAPPING_AROUND)
        NAMED(FALLOFF_GLTF) NAMED(FALLOFF_LINEAR) NAMED(FALLOFF_SMOOTHSTEP) NAMED(FALLOFF_QUARTIC)
        NAMED(PHASE_SCHLICK) NAMED(QUANTUM_BITS)
        NAMED(ENDLESS_DEPTH) NAMED(MAX_SET_SIZE) NAMED(INSPECT_MATERIAL) NAMED(INSPECT_ADJOINT)
        NAMED(INSPECT_LIGHT) NAMED(INSPECT_AUTO_LIGHT) NAMED(INSPECT_PHASE) NAMED(INSPECT_SAMPLER)
        NAMED(MOST_FOCAL_POINTS) NAMED(BRANCHING_DEPTH) NAMED(BLOCK_SIDE) NAMED(BATCH_GROUPS)
        NAMED(MOST_REGIONS) NAMED(SPLIT_BY_NORMAL) NAMED(MAX_CUSTOM_PARAMETERS) NAMED(COAT_CROSSING_NODES)
        NAMED(FULL_LIMB) NAMED(MAX_PARAMETERS) NAMED(COAT_TABLE_SIZE) NAMED(LOSS_TABLE_SIDE)
        NAMED(SHEEN_TABLE_SIDE) NAMED(WRAP_REPEAT) NAMED(WRAP_CLAMP) NAMED(WRAP_MIRROR)
        NAMED(WRAP_ZERO)
        NAMED(ESTIMATOR_AUTO) NAMED(ESTIMATOR_MIS) NAMED(ESTIMATOR_LIGHT) NAMED(ESTIMATOR_BSDF)
        NAMED(ESTIMATOR_UNIFORM) NAMED(ESTIMATOR_PARTICLE) NAMED(ESTIMATOR_SIMPLE)
        NAMED(ESTIMATOR_BIDIRECTIONAL) NAMED(PHOTON_IN_MEDIUM) NAMED(PHOTON_BEGAN_DELTA)
        NAMED(PHOTON_UNSCATTERED) NAMED(PHOTON_GLINT) NAMED(NEAREST_PHOTONS)
        NAMED(PHOTON_SIZELESS) NAMED(MOST_TURNS) NAMED(SOLVES_WHERE_HIDDEN) NAMED(SOLVES_EVERYWHERE)
        NAMED(CAUSTICS_ONLY) NAMED(CAUSTICS_UNTIL_THEY_LAND)
        NAMED(SCATTER_DIFFUSE) NAMED(SCATTER_SPECULAR) NAMED(SCATTER_COAT)
        NAMED(SCATTER_TRANSMISSION) NAMED(MOST_PARTS)
        NAMED(PROJECTION_PANORAMA) NAMED(PROJECTION_CUBE_ROW) NAMED(PROJECTION_CUBE_COLUMN)
        NAMED(SENSOR_CAMERA) NAMED(SENSOR_POINTS) NAMED(SENSOR_HARMONICS) NAMED(SENSOR_TEXELS)
        NAMED(QUANTITY_LIGHT) NAMED(QUANTITY_OCCLUSION) NAMED(QUANTITY_ALBEDO)
        NAMED(QUANTITY_NORMAL) NAMED(QUANTITY_DEPTH) NAMED(QUANTITY_COVERAGE)
        NAMED(SAMPLER_SOBOL) NAMED(SAMPLER_HALTON) NAMED(SAMPLER_INDEPENDENT)
        NAMED(FILTER_BOX) NAMED(FILTER_TENT) NAMED(FILTER_GAUSSIAN) NAMED(FILTER_CENTER)
        NAMED(FILTER_MITCHELL) NAMED(FILTER_TABLE)
    };
    /* clang-format on */
    PyObject *values = PyDict_New();
    for (size_t i = 0; values && i < sizeof constants / sizeof constants[0]; i++) {
        if (!put(values, constants[i].name, PyLong_FromLongLong(constants[i].value)))
            Py_CLEAR(values);
    }
    return values;
}

PyObject *describe_reals(void) {
#define REAL(constant) #constant, (double)(constant)
    return Py_BuildValue("{sdsdsdsdsdsdsd}", REAL(UNREACHABLE), REAL(NARROW_PEAK),
                         REAL(JOINED_AREA), REAL(FAR), REAL(SAME_INDEX), REAL(SMOOTH_ALPHA),
                         REAL(MIN_SHEEN_ROUGHNESS));
}

PyObject *describe_parameters(void) {
#define PARAMETER(constant, width) {#constant, constant, width},
#define PARAMETERS_OF(name) name##_PARAMETERS(PARAMETER)
    static const struct {
        const char *name;
        int offset, width;
    } parameters[] = {MATERIAL_KINDS(PARAMETERS_OF)};
    PyObject *places = PyDict_New();
    for (int i = 0; places && i < COUNT(parameters); i++) {
        if (!put(places, parameters[i].name,
                 Py_BuildValue("(ii)", parameters[i].offset, parameters[i].width)))
            Py_CLEAR(places);
    }
    return places;
}
