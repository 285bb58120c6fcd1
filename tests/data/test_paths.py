import numpy as np
import pytest
from scipy import sparse

from pubench import UsageError
from pubench.data.paths import path_dataset

X = np.arange(12.0).reshape(6, 2)
Y = np.array([0, 2, 2, 2, 1, -1])


def load(path, **options):
    return path_dataset(str(path), options).load(path.parent)


def test_npz_with_and_without_edges(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=Y, edge_index=[[0, 1], [1, 2]])
    np.savez(tmp_path / "b.npz", x=X, y=Y)
    graph = load(tmp_path / "a.npz")
    assert graph.edge_index.tolist() == [[0, 1, 1, 2], [1, 0, 2, 1]]
    assert (graph.x == X).all() and graph.positive == 2
    assert load(tmp_path / "b.npz").num_edges == 0
    assert load(tmp_path / "a.npz", positive="1").positive == 1


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": X, "y": Y}, "It holds: features, y"),
        ({"x": X, "y": Y, "edges": [[0], [1]]}, "It holds: edges, x, y"),
        ({"x": sparse.csr_array(X), "y": Y}, "never unpickled"),
        ({"x": X, "y": Y[:3]}, r"a\.npz: y must hold one class for each of 6"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(UsageError, match=message):
        load(tmp_path / "a.npz")


def test_absent_or_foreign_file(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        load(tmp_path / "a.npz")
    (tmp_path / "a.npz").write_text("x,y")
    with pytest.raises(UsageError, match=r"not an \.npz"):
        load(tmp_path / "a.npz")
