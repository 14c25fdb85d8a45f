"""python -m benchmarks WORKSPACE [NAME…]. WORKSPACE is a default build of FB15k-237. Run it on an idle machine."""

import sys
import warnings

from benchmarks import bringing, ranking, sliders, starting, training
from benchmarks.timing import HEADER
from kgcore.workspace.workspace import Workspace

BENCHMARKS = {
    "goal": training.to_goal,
    "epoch": training.epoch,
    "evaluation": ranking.evaluation,
    "text": ranking.text,
    "tuning": ranking.tuning,
    "bringing": bringing.bringing,
    "reranking": bringing.reranking,
    "commands": starting.commands,
    "start": starting.start,
    "sliders": sliders.sliders,
}

if len(sys.argv) < 2 or set(sys.argv[2:]) - BENCHMARKS.keys():
    sys.exit(f"{__doc__}\nNames: {', '.join(BENCHMARKS)}")
warnings.simplefilter("ignore")
workspace = Workspace(sys.argv[1])
print(HEADER)
for name in sys.argv[2:] or BENCHMARKS:
    for row in BENCHMARKS[name](workspace):
        print(row, flush=True)
