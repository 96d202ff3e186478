/* All lane code, for the instruction set that setup.py names in INSTRUCTION_SET. */
#include "kernels/kernels.h"

#include "scene/queries.h"
#include "techniques/shadow_shafts.h"
#include "techniques/soft_shadows.h"
#include "truth/guiding/emission_training.h"
#include "truth/guiding/fitting.h"
#include "truth/guiding/path_training.h"
#include "truth/guiding/sky_training.h"
#include "truth/inspection.h"
#include "truth/integrators/splats.h"
#include "truth/integrators/tiles.h"
#include "truth/photons/gathering.h"
#include "truth/photons/highlights.h"
#include "truth/sensors/catching.h"
#include "truth/simple/tile.h"

#define MATCHES(record, lanes) _Static_assert(sizeof(record) * LANES == sizeof(lanes), #lanes)
MATCHES(Facet, FacetLanes);
_Static_assert(offsetof(Emitter, across) * LANES == offsetof(EmitterLanes, index), "EmitterLanes");
MATCHES(Sun, SunLanes);
MATCHES(LightPrimitive, PrimitiveLanes);
MATCHES(EmissionRoot, EmissionRootLanes);
MATCHES(Question, QuestionLanes);
MATCHES(Answer, AnswerLanes);

static unsigned enter(void) {
    return enter_float_mode();
}

static void leave(unsigned mode) {
    leave_float_mode(mode);
}

#define PASTE(a, b) a##b
#define KERNELS_FOR(set) PASTE(kernels_, set)
#define QUOTE(text) #text
#define NAME_OF(set) QUOTE(set)

extern const Kernels KERNELS_FOR(INSTRUCTION_SET);
const Kernels KERNELS_FOR(INSTRUCTION_SET) = {
    .name = NAME_OF(INSTRUCTION_SET),
    .enter = enter,
    .leave = leave,
    .intersect = intersect_rays,
    .transmit = transmit_rays,
    .draw_shadow_map = draw_shadow_map,
    .draw_shafts_frame = draw_shafts_frame,
    .draw_soft_shadows = draw_soft_shadows,
    .fit_material = fit_material,
    .render_tile = render_tile,
    .render_simple_tile = render_simple_tile,
    .train_paths = train_paths,
    .weigh_focal_points = weigh_focal_points,
    .gather_focal_point = gather_focal_point,
    .probe_sky = probe_sky,
    .splat_particles = splat_particles,
    .train_emission = train_emission,
    .trace_photons = trace_photons,
    .catch_photons = catch_photons,
    .gather_photons = gather_photons,
    .find_highlights = find_highlights,
    .weigh_routes = weigh_routes,
    .aim_at_photons = aim_at_photons,
    .inspect = inspect,
};
