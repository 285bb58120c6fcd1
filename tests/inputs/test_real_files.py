import pytest

from pubench.data.loading import data_folder, graph_counts
from pubench.data.paths import path_dataset


@pytest.mark.parametrize(
    ("path", "options", "counts"),
    [
        ("amazon-fraud", {}, [10_224, 175_608, 25, 693]),
        ("cora-linqs/cora.content.gz", {"edges": "cora.cites"}, [2708, 5278, 1433, 818]),
        (
            "citeseer-linqs/citeseer.content.gz",
            {"edges": "citeseer.cites"},
            [3312, 4536, 3703, 701],
        ),
    ],
)
def test_published_files_are_read_unedited(path, options, counts):
    location = data_folder() / "own-files" / path
    if not location.exists():
        pytest.skip(f"needs own-files/{path} in the data folder")
    graph = path_dataset(str(location), options | {"label": "-1"}).load(data_folder())
    assert list(graph_counts(graph).values()) == counts
