"""Direction, weights, times, types, kinds of node and text."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pubench import UsageError
from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_inputs

RNG = np.random.default_rng(0)
KNOWN = list(range(3, 11))
TRANSFERS = pd.DataFrame(
    {
        "source": RNG.integers(40, size=400),
        "target": RNG.integers(40, size=400),
        "amount": RNG.integers(1, 10**5, 400) / 4,
        "fee": RNG.integers(9, size=400) / 2,
        "when": pd.to_datetime(RNG.integers(10**9, 2 * 10**9, 400), unit="s"),
        "channel": RNG.choice(["card", "wire"], 400),
    }
)
PAIRS = TRANSFERS[["source", "target"]]
PURCHASES = pd.DataFrame({"user_id": np.arange(160) % 40 + 1, "item_id": RNG.integers(1, 26, 160)})
LINKS = len(PURCHASES.drop_duplicates())


def read(edges, nodes=None, positives=KNOWN, **options):
    return read_inputs(edges, nodes, positives, None, ReadOptions(**options))


def saved(folder, frame, name="edges.csv", **options):
    frame.to_csv(folder / name, index=False, **options)
    return folder / name


@pytest.mark.parametrize(
    "style",
    [None, {}, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}],
    ids=["frame", "csv", "german"],
)
def test_every_edge_keeps_its_values(tmp_path, style):
    got = read(TRANSFERS if style is None else saved(tmp_path, TRANSFERS, **style))
    edges = got.graph.edges
    types = [edges.type.names[code] for code in edges.type.codes]
    times = pd.to_datetime(edges.time, unit="s")
    rows = zip(*edges.index, edges.weight, edges.columns["fee"], times, types, strict=True)
    assert sorted(rows) == sorted(TRANSFERS.itertuples(index=False, name=None))
    roles = {"amount": "weight", "channel": "type", "fee": "number", "when": "time"}
    assert edges.directed and got.notes.edge_columns == roles


def test_options_choose_and_exclude_edge_columns():
    got = read(TRANSFERS, weight_column="fee", exclude="when,channel", undirected=True)
    assert got.notes.edge_columns == {"amount": "number", "fee": "weight"}
    assert got.notes.unused_edge_columns == ["when", "channel"] and not got.graph.edges.directed
    with pytest.raises(UsageError, match="'channel' cannot be used"):
        read(TRANSFERS, weight_column="channel")


def test_a_distance_or_a_flag_is_no_weight():
    assert read(PAIRS.assign(distance=TRANSFERS.fee)).graph.edges.weight is None
    assert read(PAIRS.assign(online=TRANSFERS.fee > 2)).notes.edge_columns == {"online": "number"}


def test_an_unreadable_column_stops_the_command_only_if_chosen():
    edges = PAIRS.assign(amount=["about 4", *map(str, TRANSFERS.amount[1:])])
    assert "'about 4' in row 1" in read(edges).notes.warnings[0]
    with pytest.raises(UsageError, match="'about 4' in row 1"):
        read(edges, weight_column="amount")


@pytest.mark.parametrize("order", ["by number", "by alphabet", "by a hidden order", "both ways"])
def test_a_direction_that_only_sorts_the_nodes_is_dropped(order):
    hidden = RNG.permutation(40)
    key = {"by alphabet": str, "by a hidden order": hidden.__getitem__}.get(order, int)
    pairs = [sorted(pair, key=key) for pair in PAIRS.to_numpy().tolist()]
    edges = pd.DataFrame(pairs, columns=PAIRS.columns)
    if order != "by a hidden order":
        edges["time"] = np.arange(400) % 7
    if order == "both ways":
        edges = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    found = read(edges).graph.edges
    assert not found.directed
    assert (found.source != found.target).sum() == (PAIRS.source != PAIRS.target).sum()
    assert read(edges, undirected=False).graph.edges.directed


def test_ends_that_are_only_counted_have_no_direction():
    assert not read(PAIRS.set_axis(["Gene 1", "Gene 2"], axis=1)).graph.edges.directed


def test_networkx_keeps_direction_and_repeats():
    graph = nx.from_pandas_edgelist(TRANSFERS, edge_attr=True, create_using=nx.MultiDiGraph)
    assert read(graph).graph.digest == read(TRANSFERS).graph.digest


@pytest.mark.parametrize("seed", range(3))
def test_shuffling_the_rows_changes_nothing(tmp_path, seed):
    nodes = pd.DataFrame({"id": range(40), "age": RNG.normal(size=40)})
    nodes["city"] = RNG.choice(["Oslo", "oslo", "Rome", ""], 40)
    nodes["bio"] = [" ".join(RNG.choice(list("abcdefgh"), 9)) for _ in range(40)]
    tables = {"edges": TRANSFERS, "nodes": nodes, "known": pd.DataFrame({"id": KNOWN})}

    def result(state):
        paths = [
            saved(tmp_path, table.sample(frac=1, random_state=state), name)
            for name, table in tables.items()
        ]
        both = read(*paths), read(paths[0], None, paths[2])
        return [(got.graph.digest, got.ids.to_pylist(), got.positive_mask.tolist()) for got in both]

    assert result(seed) == result(seed + 10)


@pytest.mark.parametrize("form", ["names", "option", "konect"])
def test_two_sets_of_ids_that_share_numbers_stay_apart(tmp_path, form):
    path = saved(tmp_path, PURCHASES, header=form == "names")
    if form == "konect":
        path.write_text("% bip unweighted\n% 160 40 25\n" + path.read_text().replace(",", " "))
    got = read(path, bipartite=form == "option" or None)
    assert (got.graph.num_nodes, got.graph.num_edges) == (65, LINKS)
    assert got.rankable.tolist() == [True] * 40 + [False] * 25
    assert got.locate(["1", "25", "41"]).tolist() == [0, 24, -1]


def test_the_rows_and_columns_of_a_matrix_may_be_two_kinds():
    matrix = sparse.coo_array((np.ones(160), tuple(PURCHASES.to_numpy().T - 1)))
    got = read(matrix, positives=np.arange(40) < 5, bipartite=True)
    assert (got.graph.adjacency(weighted=True)[:40, 40:] != matrix).nnz == 0


def test_edge_columns_with_one_name_are_both_kept():
    edges = TRANSFERS.iloc[:, :4].set_axis(["source", "target", "n", "n"], axis=1)
    assert list(read(edges).graph.edges.columns) == ["3", "4"]


def test_where_the_names_do_not_tell_the_numbering_raises_the_question():
    edges = PURCHASES.set_axis(["pupil", "course"], axis=1)
    with pytest.raises(UsageError, match="--bipartite or --no-bipartite"):
        read(edges)
    assert read(edges, bipartite=False).graph.num_nodes == 40


def test_the_header_of_the_positives_chooses_the_kind():
    got = read(PURCHASES, positives=pd.DataFrame({"item_id": KNOWN}))
    assert got.positive_mask.nonzero()[0].tolist() == [39 + item for item in KNOWN]
    assert got.rankable.sum() == 25


@pytest.mark.parametrize("prefixed", [False, True])
def test_a_node_table_may_describe_one_kind_alone(tmp_path, prefixed):
    name = (lambda letter, ids: [f"{letter}{n}" for n in ids]) if prefixed else lambda _, ids: ids
    users, shops = name("u", PURCHASES.user_id), name("b", PURCHASES.item_id)
    edges = saved(tmp_path, pd.DataFrame({"user": users, "business": shops}))
    nodes = pd.DataFrame({"id": name("u", range(1, 42)), "age": np.arange(41) % 5 + 0.5})
    got = read(edges, nodes, name("u", KNOWN))
    assert got.graph.kinds.names == ("user", "business") and not got.notes.warnings
    assert (got.graph.num_nodes, got.graph.num_edges) == (66, LINKS)
    assert got.graph.x[got.rankable, 0].tolist() == nodes.age.tolist()


def test_a_column_may_give_the_kinds():
    nodes = pd.DataFrame({"id": range(40), "node_type": ["person"] * 30 + ["firm"] * 10})
    assert read(PAIRS, nodes).rankable.tolist() == [True] * 30 + [False] * 10
    assert read(PAIRS, nodes.rename(columns={"node_type": "type"})).rankable.all()


def test_heterodata_lists_the_labeled_kind():
    import torch
    from torch_geometric.data import HeteroData

    data = HeteroData()
    data["item"].x, data["user"].x = torch.randn(25, 2), torch.randn(40, 3)
    data["user"].y = torch.zeros(40)
    data["user", "buys", "item"].edge_index = torch.tensor(PURCHASES.to_numpy().T - 1)
    for positives in (KNOWN, np.isin(np.arange(40), KNOWN)):
        got = read(data, positives=positives)
        assert got.ids.filter(got.rankable).to_pylist() == list(map(str, range(40)))
        assert (got.positive_mask.nonzero()[0] - 25).tolist() == KNOWN


def test_free_text_becomes_counts_of_words():
    from sklearn.feature_extraction.text import CountVectorizer

    words = ["Graph", "graph", "naïve", "Bayes,", "net.", "of", *(f"w{c}" for c in "abcdefghijkl")]
    texts = ["", *(" ".join(RNG.choice(words, 12)) for _ in range(39))]
    graph = read(PAIRS, pd.DataFrame({"abstract": texts})).graph
    counter = CountVectorizer(min_df=2)
    np.testing.assert_array_equal(graph.x, counter.fit_transform(texts).toarray())
    assert graph.columns[0].levels == tuple(counter.get_feature_names_out())


def test_short_names_share_their_pieces_but_not_their_numbers():
    names = [f"{'abcdefgh'[n % 8]}{['cashbot', 'anna'][n % 3 > 0]}{n}" for n in range(40)]
    graph = read(PAIRS, pd.DataFrame({"name": names})).graph
    levels = graph.columns[0].levels
    assert graph.x[:, levels.index("bot")].tolist() == ["bot" in name for name in names]
    assert not set("123456789") & set("".join(levels))
