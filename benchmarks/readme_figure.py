"""Draw the README's figure from the committed `pu-open` board.

python benchmarks/readme_figure.py
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pubench import Chart, Panel

ROOT = Path(__file__).parents[1]
METHODS = ["crossfit", "grab", "tedn"]
DATASETS = ["cora", "citeseer", "cora-ml", "amazon-fraud"]

cells = json.loads((ROOT / "leaderboards" / "pu-open.json").read_text())["cells"]
points = [
    {"dataset": dataset, "method": method, "label": method, "rate": cell["setting"]["label_rate"]}
    | {"f1": np.mean(values), "f1_std": np.std(values)}
    for dataset in DATASETS
    for method in METHODS
    for cell in cells
    if (cell["method"], cell["dataset"], cell["setting"]["labeling"]) == (method, dataset, "random")
    for values in [cell["metrics"]["f1"]["values"]]
]
panel = Panel("rate", "f1", "Share of the positives labeled", "F1 (%)", scale=100, from_zero=True)
caption = "Mean ± standard deviation over 10 splits (3 for tedn), with the prior unknown."
with TemporaryDirectory() as folder:
    Chart(caption, points, [panel]).save(Path(folder, "figure"))
    shutil.copy(Path(folder, "figure.png"), ROOT / "docs" / "images" / "label-rate.png")
