"""Real trajectories: confidence on tau-bench, packets from mini-swe-agent, and merges of reflections."""

from benchmarks.bars import plot_bars
from benchmarks.data import parser_with_data
from benchmarks.trajectories import confidence, merges, packets

parser = parser_with_data(__doc__)
parser.add_argument("--only", choices=["confidence", "packets", "merges"])
options = parser.parse_args()
panels: dict[str, dict[str, float]] = {}
for name, measure in (
    ("confidence", confidence.measure),
    ("packets", packets.measure),
    ("merges", merges.measure),
):
    if options.only in (None, name):
        panels |= measure(options.data)
if options.plot:
    plot_bars(options.plot, panels, "%.4g")
