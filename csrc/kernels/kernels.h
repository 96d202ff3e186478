/* The entry points of the lane code. kernels.c is compiled once for each instruction set.
   All are pure functions that any number of threads may call at once. */
#pragma once

#include "scene/query_records.h"
#include "techniques/shadow_shafts_records.h"
#include "techniques/soft_shadows_records.h"
#include "truth/inspection_records.h"
#include "truth/sampling/tables.h"
#include "truth/work.h"

typedef struct {
    const char *name;
    /* Each call below must stand between these two. */
    unsigned (*enter)(void);
    void (*leave)(unsigned mode);

    bool (*intersect)(const Scene *scene, const RayRecord *rays, size_t count, bool as_camera,
                      bool cull_back_faces, HitRecord *records);
    bool (*transmit)(const Scene *scene, const RayRecord *rays, size_t count, float (*shares)[3]);
    void (*draw_shadow_map)(const Scene *scene, const ShaftsFrame *frame, Rows rows, float *depths);
    void (*draw_shafts_frame)(const Scene *scene, const ShaftsFrame *frame, const float *map,
                              Rows rows, float (*surfaces)[3], float (*shafts)[3]);
    bool (*draw_soft_shadows)(const Scene *scene, const ShadowsFrame *frame, ShadowsWork work,
                              ShadowsPixel *pixels);
    void (*fit_material)(const Scene *scene, int32_t material, FittedLobes *fit);
    Outcome (*render_tile)(const Sampling *sampling, const Recipe *recipe, const TileWork *work,
                           const int32_t *cancel);
    Outcome (*render_simple_tile)(const Scene *scene, const Recipe *recipe, const TileWork *work,
                                  const int32_t *cancel);
    Outcome (*train_paths)(const Sampling *sampling, const Recipe *recipe, PathTraining *training,
                           const int32_t *cancel);
    void (*weigh_focal_points)(const PathGuide *guide, const TrainingStep *steps, int32_t count,
                               float *gains);
    void (*gather_focal_point)(const FocalPoint *point, const TrainingStep *steps, int32_t count,
                               const float *weights, FocalMoments *moments);
    void (*probe_sky)(const Sampling *sampling, const SkyProbing *work);
    Outcome (*splat_particles)(const Sampling *sampling, const Recipe *recipe,
                               const ParticleWork *work, Tally *splats, const int32_t *cancel);
    Outcome (*train_emission)(const Sampling *sampling, const Recipe *recipe,
                              const ParticleWork *work, TrainingParticle *particles,
                              const int32_t *cancel);
    Outcome (*trace_photons)(const Sampling *sampling, const Recipe *recipe,
                             const ParticleWork *work, PhotonStore *store, const int32_t *cancel);
    Outcome (*catch_photons)(const Sampling *sampling, const Recipe *recipe,
                             const ParticleWork *work, PhotonStore *store, const int32_t *cancel);
    Outcome (*gather_photons)(const Sampling *sampling, const Recipe *recipe, const Chains *chains,
                              PhotonGathering *gathering, const int32_t *cancel);
    Outcome (*find_highlights)(const Sampling *sampling, const Recipe *recipe,
                               HighlightSearch *search, const int32_t *cancel);
    void (*weigh_routes)(const Sampling *sampling, const Chains *chains, Photon *photons,
                         int32_t count);
    void (*aim_at_photons)(const PhotonMap *map, const Photon *photons, int32_t count,
                           float *densities);
    void (*inspect)(const Sampling *sampling, int subject, int32_t index, const Question *questions,
                    size_t count, Answer *answers);
} Kernels;

#define MAX_INSTRUCTION_SETS 3

/* Those that this processor can run, the fastest first. Returns how many. */
int usable_kernels(const Kernels *usable[MAX_INSTRUCTION_SETS]);
