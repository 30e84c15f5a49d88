"""Constants of the search."""

import json
import os
from types import SimpleNamespace

K = SimpleNamespace(
    sweepwork=2e5, sweeps=20, familiar=3, tol=1e-3, say=20, shrink=1.0, mintrust=0,
    termcost=1.5, over=5, keep=0.7, standin=0.5, swap=1.0, margin=2.0, bonf=1.0,
    near=0.35, cuts=8, screen=150, few=3, toll=2.0, short=50, passes=4, progress=0.8,
    examples=3000, exwork=0.01, minwidth=8, depth=5, beam=25, mis=0.5,
    first=50, growth=1.25, gap=25000, work=60000, workstep=10, temp=0.33, eps=0.0, slip=.7, maxk=10, maxk2=1e9, mintrust2=.99, hope=0, rare=.3, boost=1, tries=300, anneal=0, annealn=5000, annealmin=.5, dbg=0, cons=1, damp=1, lift=1, epsmax=.8, epsc=2,
)  # fmt: skip
vars(K).update(json.loads(os.environ.get("KNOBS", "{}")))
