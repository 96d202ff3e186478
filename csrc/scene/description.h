/* A scene as gtlab/scene/compiled/ hands it over: tables of plain records, and buffers that they
   name by index (-1 for none). Python owns all of this memory, and keeps it alive and unchanged.

   Lengths are recentred and scaled so that the scene's radius is near 1. Radiance is in units of
   the brightest light. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_PARAMETERS 40
#define MAX_CUSTOM_PARAMETERS 32 /* What a user's function is promised. */

/* An array of 32-bit floats or indices, or of a texture's 8- or 16-bit codes. */
typedef struct {
    const void *data;
    size_t words; /* 0 for codes. */
    size_t bytes;
} Buffer;

#define SHAPE_FLAGS(X)                                                                             \
    X(HIDDEN)      /* Camera rays pass it. */                                                      \
    X(NO_SHADOW)   /* Light on its way from an emitter passes it. */                               \
    X(ADDED)       /* Not the user's: the sphere of a light, or the seal of an open sheet. */      \
    X(DARK)        /* It emits nothing. */                                                         \
    X(TRANSLUCENT) /* Some light may pass it in a straight line. */                                \
    X(BOUNDARY)    /* What it does to a ray depends on what that ray is inside. */                 \
    X(EMITS_FRONT)                                                                                 \
    X(EMITS_BACK)                                                                                  \
    X(BLACK_FRONT) /* It reflects nothing on that side. */                                         \
    X(BLACK_BACK)                                                                                  \
    X(EMISSION_VARIES) /* By texture, opacity, a coat, a spot's cone or a range. */                \
    X(DETAILED)        /* Shading it needs vertex attributes or textures. */                       \
    X(NEEDS_TANGENT)                                                                               \
    X(PARALLELOGRAMS) /* Faces 2k and 2k + 1 make one parallelogram, known by the first. */        \
    X(BOX)            /* Six parallelograms that close, each pair of them opposite. */             \
    X(DISC)           /* One parallelogram, of which only the inscribed ellipse is there. */       \
    X(CYLINDER)       /* It has no faces, and is an open tube around the z axis of `linear`. */    \
    X(VAST)           /* Direct, and a large part of the scene: see `level` in facet.h. */         \
    X(MIRRORED)       /* Its faces are clockwise from the front. */                                \
    X(DIRECT)         /* It is tested against every ray, and stays out of Embree. */               \
    X(CULLED)         /* Camera rays pass its back. */                                             \
    X(REFRACTS)       /* Its material is the surface of a body of glass. */                        \
    X(THIN)           /* Its material is a wall that transmits light. */                           \
    X(ABSENT)         /* It has no material, or none for this ray. */                              \
    X(TOUCHES)        /* Set by the core: see contacts/contacts.h. */                              \
    X(PLAIN)          /* Set by the core: see shading/plain_faces.h. */                            \
    X(BACK)           /* Never set on a shape: a hit that met the back carries it. */

#define X(name) SHAPE_BIT_##name,
enum { SHAPE_FLAGS(X) };
#undef X
#define X(name) SHAPE_##name = 1 << SHAPE_BIT_##name,
enum { SHAPE_FLAGS(X) };
#undef X

#define SHAPE_ROUND (SHAPE_DISC | SHAPE_CYLINDER)

/* How a disc gets its UVs: from its corners, or with u along its radius, or with u around it. */
enum { MAPPING_PLANAR, MAPPING_RADIAL, MAPPING_AROUND };

/* A sphere, a cylinder, or a set of faces. */
typedef struct {
    int32_t flags;
    int32_t material;
    int32_t emitter;   /* -1 if it is dark. */
    int32_t prototype; /* The first shape that shares its object-space vertices, or -1. */
    int32_t vertex_count;
    int32_t face_count; /* 0 for a sphere or a cylinder. */
    int32_t vertices;   /* 3 floats each, and one more at the end for Embree's 16-byte loads. */
    int32_t faces;      /* 3 indices each. */
    int32_t normals;    /* 3 floats a vertex. This and the next three are in object space. */
    int32_t uvs[2];     /* 2 floats a vertex. */
    int32_t tangents;   /* 4 floats a vertex. */
    int32_t colors;     /* 3 or 4 floats a vertex. */
    float linear[9]; /* Object to world, by rows. Vertices need it only if there is a prototype. */
    float normal_matrix[9];
    float position[3]; /* The centre of a sphere or a cylinder, or an instance's translation. */
    float radius;
    float power;        /* A sphere's |centre|² - radius², from before they were rounded. */
    float half_length;  /* A cylinder's. */
    int32_t mapping;    /* A disc's. */
    int32_t residuals;  /* What rounding took off `vertices`, or -1. */
    float rounding[3];  /* How far the user's file or program may have rounded each coordinate. */
    int32_t order;      /* Its place among the shapes when they are sorted by content. */
    int32_t first_body; /* Or -1 if rays need not know when they are in it. */
    int32_t parts;      /* For each face, its body counted from `first_body`; or -1 for all 0. */
} Shape;

/* What one closed part of a shape holds. See interiors.h. */
typedef struct {
    int32_t rank; /* Parts that close together share one. -1 for a part that holds nothing. */
    float ior;    /* 0 if it leaves that to the bodies around it. */
    int32_t medium;
    int32_t look;          /* Its material's. */
    int32_t shell;         /* The body that a ray leaves as it enters this cavity; or -1. */
    int32_t is_cavity;     /* Whether its fronts face inward. */
    int32_t has_own_ratio; /* Whether it refracts by `Material.eta`, whatever is around it. */
} Body;

enum { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR, WRAP_ZERO };

typedef struct {
    int32_t texels;     /* Rows from the top, of `stride` values a texel. */
    int32_t value_size; /* In bytes: 1 or 2 for a code, and 4 for a float. */
    int32_t table;      /* The float that each code stands for, or -1 for floats. */
    int32_t width, height;
    int32_t stride;      /* From 1 to 4. */
    int32_t channels[3]; /* Which of a texel's values are R, G and B. */
    int32_t wrap[2];
    int32_t nearest;
    int32_t uv_set;
    float transform[6]; /* By rows, applied to (u, v, 1). */
    float scale[3];
} Texture;

#define SAME_INDEX 1e-3 /* Floats cannot resolve a refraction by a ratio nearer to 1 than this. */

/* What a bump map takes for the surface's derivatives: see Material in Python. */
enum { BUMP_DERIVATIVES, BUMP_TANGENT, BUMP_UNIT };

typedef void BrdfFunction(const float *wo, const float *wi, const float *parameters, float *rgb);

typedef struct {
    float parameters[MAX_PARAMETERS]; /* Their meaning is the kind's. */
    int32_t textures[MAX_PARAMETERS]; /* The texture that multiplies each, or -1. */
    int32_t channels[MAX_PARAMETERS]; /* And its channel. */
    int32_t kind;
    int32_t table; /* A buffer of floats, whose meaning is the kind's. */
    int32_t opacity_texture;
    int32_t normal_texture, bump_texture, bump_frame;
    int32_t flips_hidden_normals, shadows_bumps; /* See shading/normal_rules.h. */
    int32_t children[2]; /* A mix's two materials, which come before it in the table. */
    int32_t flags;       /* The SHAPE_ flags that follow from it. */
    float opacity;
    int32_t opacity_color_texture;
    float opacity_color[3];
    float alpha_cutoff; /* Negative for none. */
    float
        normal_scale; /* Of the normal map's tilt, or the bump map's heights in the user's units. */
    float back_normal_scale; /* For rays that meet the back. */
    float eta;               /* If it refracts, the index behind its front over that before it. */
    int32_t look;            /* The same for materials that differ only in name. */
    int32_t textured_count;  /* No parameter from this one on has a texture. */
    BrdfFunction *function;  /* For the custom kind. */
} Material;

enum { FALLOFF_NONE, FALLOFF_GLTF, FALLOFF_LINEAR, FALLOFF_SMOOTHSTEP, FALLOFF_QUARTIC };

/* What a shape or a point light emits. Lane code reads it as EmitterLanes. */
typedef struct {
    float color[3];     /* A shape's radiance, or a point's intensity. */
    float axis[3];      /* Where a spot points. */
    float inner, outer; /* A spot's cone: radians for FALLOFF_LINEAR, else 1 - cosine. */
    int32_t falloff;
    float inverse_range; /* 0 for none. */
    int32_t texture;     /* Multiplies `color`. */
    int32_t shape;       /* -1 for a point. */
    float position[3];   /* A point's. */
    float brightness;    /* `color`, averaged over channels, texture and directions. */
    /* A spot's texture lies at 1 along its axis, and u and v grow there along these, by their
     * length. */
    float across[3], down[3];
} Emitter;

/* Lane code reads it as SunLanes. */
typedef struct {
    float direction[3];  /* Towards it. */
    float color[3];      /* The disc's radiance, or a delta sun's irradiance. */
    float one_minus_cos; /* 1 - the cosine of the disc's half angle. 0 for a delta sun. */
    float brightness;    /* Irradiance, averaged over channels. */
} Sun;

typedef struct {
    int32_t present;
    int32_t hidden; /* From camera rays. */
    /* RGB, with a border of one texel that wraps in x and repeats in y, and two more floats at the
       end. -1 for a constant. */
    int32_t texels;
    int32_t width, height; /* Without the border. */
    int32_t nearest;
    float color[3];    /* The constant, or a factor on the texels. */
    float rotation[9]; /* Image to world, by rows. */
} Environment;

/* The bordered image's coordinate of the image's left or top edge. */
static inline float sky_border(const Environment *sky) {
    return sky->nearest ? 1.0F : 0.5F;
}

enum { PHASE_HENYEY_GREENSTEIN, PHASE_SCHLICK };

/* In voxel coordinates, voxel i has its value at i; or from i to i + 1 if it is `nearest`. */
typedef struct {
    double to_voxels[3][4]; /* By rows, applied to (x, y, z, 1). */
    double low[3], high[3]; /* In voxel coordinates. It is 0 outside them. */
    int32_t values;         /* The channel varies fastest, and then x, y and z. */
    int32_t size[3];
    int32_t channels; /* 1 or 3; or 0 if there is no grid. */
    int32_t nearest;
    int32_t wrap;
} VoxelGrid;

/* Along each axis, `count` cells of `side` voxels from the coordinate `first`. The outermost cells
   go on for ever. */
typedef struct {
    int32_t first[3], side[3], count[3];
} VoxelLattice;

typedef struct {
    int32_t present;
    int32_t phase;
    float asymmetry; /* g or k. */
    float absorption[3], scattering[3];
    float low[3], high[3]; /* At ±FAR if it fills all of space. */
    /* With a grid, both coefficients are multiplied by density × inverse_peak. The share `albedo`
       of that scattering remains, and the rest is absorption. */
    VoxelGrid density, albedo;
    double inverse_peak;
    VoxelLattice voxels, blocks; /* The density is one polynomial in each cell of the first. */
    int32_t ranges;              /* For each block, its least density and then its largest. */
} Medium;

enum { OUTSIDE_MEDIUM };

/* What there is one of. */
typedef struct {
    double centre[3];     /* The user's point that became the origin. */
    double length_unit;   /* The user's length that became 1. */
    double radiance_unit; /* The user's radiance that became 1. */
    double radius;        /* Of a sphere around the origin that holds all that is finite. */
    float bodies_low[3], bodies_high[3]; /* A box around all bodies. */
    Environment environment;
} World;

typedef struct {
    World world;
    const Buffer *buffers;
    const Shape *shapes;
    const Material *materials;
    const Texture *textures;
    const Emitter *emitters;
    const Sun *suns;
    const Body *bodies;
    const Medium *media;
    /* The core's own: for each shape that owns vertices, which faces are SHAPE_TOUCHES. */
    const uint8_t *const *touching;
    int32_t buffer_count, shape_count, material_count, texture_count, emitter_count, sun_count;
    int32_t body_count, medium_count;
} Description;

/* NULL if every index and size in `description` is safe to follow, or else what is wrong. */
const char *find_fault(const Description *description);

static inline const float *floats_of(const Description *description, int32_t buffer) {
    return description->buffers[buffer].data;
}

static inline const uint32_t *corners_of(const Description *description, const Shape *shape,
                                         int32_t face) {
    return (const uint32_t *)description->buffers[shape->faces].data + 3 * (size_t)face;
}

/* The shape whose vertices a shape uses. */
static inline int32_t owner_of(const Description *description, int32_t shape) {
    return description->shapes[shape].prototype < 0 ? shape : description->shapes[shape].prototype;
}

/* The step from one of a shape's flat pieces to the next. */
static inline int32_t face_step(const Shape *shape) {
    return shape->flags & SHAPE_PARALLELOGRAMS ? 2 : 1;
}
