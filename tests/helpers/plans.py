"""Rendering with aids of a test's own choice, in place of those that "auto" would choose."""

from unittest import mock

import numpy as np

import gtlab as gt
from gtlab.truth import job, running
from gtlab.truth.audit.evidence import Effort, gather_evidence
from gtlab.truth.audit.highlights import Highlights
from gtlab.truth.audit.plan import Connections, Plan
from gtlab.truth.chains.routes import NO_ROUTES
from gtlab.truth.guiding.photons import CausticGuide


def planned(
    scene,
    spp,
    rate=0.0,
    photons=0,
    routes=False,
    joining=0.0,
    solves=None,
    guiding=job.UNGUIDED,
    size=(24, 16),
    particles=2,
    **settings,
):
    """`rate` and `joining` are those of particles and connections, and `solves` says where."""

    def plan_of(scene, _, record, __):
        evidence = gather_evidence(
            scene,
            record,
            Effort(8, 4, 64, True),
            Highlights.of(scene, record),
            routes,
            bool(solves),
        )
        assert len(evidence.camera_routes.listed) or not routes
        guide = evidence.emission[0]
        return Plan(
            guide if rate else None,
            particles if rate else 1,
            np.full(8, 10.0 * rate),
            evidence.camera_routes if routes else NO_ROUTES,
            Connections(guide, 2, np.full(8, 10.0 * joining)) if joining else None,
            evidence.light_routes,
            solves == "everywhere",
            caustics=CausticGuide(evidence.caustic_record, guide, photons) if photons else None,
        )

    with (
        mock.patch.object(job, "plan_of", plan_of),
        mock.patch.object(running, "train_paths", return_value=guiding),
    ):
        return gt.render(scene, size, spp, **settings)
