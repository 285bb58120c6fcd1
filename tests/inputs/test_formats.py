"""One graph of 60 nodes as other programs write it, and formats that must be refused by name."""

import gzip
import io
import lzma
import pickle
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

from pubench import UsageError
from pubench.inputs.options import ReadOptions
from pubench.inputs.reading import read_inputs, read_table

GRAPH = nx.relabel_nodes(nx.gnm_random_graph(60, 186, seed=1), lambda node: node + 1)
PAIRS = sorted(map(sorted, GRAPH.edges))
EDGES = pd.DataFrame(PAIRS, columns=["src", "dst"])
KNOWN = list(range(3, 11))


def read(edges, nodes=None, positives=KNOWN, **options):
    return read_inputs(edges, nodes, positives, None, ReadOptions(**options))


def rows(pattern, head="", pairs=PAIRS):
    text = "".join(pattern.format(a, b, at=at + 1) + "\n" for at, (a, b) in enumerate(pairs))
    return lambda path: path.write_text(head + text)


def parts(suffix):
    def write(folder):
        folder.mkdir()
        (folder / "_SUCCESS").touch()
        for at, part in enumerate([EDGES[:90], EDGES[90:]]):
            getattr(part, f"to_{suffix}")(folder / f"part-0000{at}.{suffix}", index=False)

    return write


def archive(path, **members):
    with zipfile.ZipFile(path, "w") as file:
        for name, text in members.items():
            file.writestr(f"{name}.csv", text)


NEO4J = '"_id","_labels","a","_start","_end","_type"\n'
NEO4J += "".join(f'"{node}",":Account","{node % 7}.5",,,\n' for node in GRAPH)
WRITERS = {
    "g.graphml": lambda path: nx.write_graphml(GRAPH, path),
    "g.graphml.gz": lambda path: nx.write_graphml(GRAPH, path),
    "graphml.xml": lambda path: nx.write_graphml(GRAPH, path),
    "g.gexf": lambda path: nx.write_gexf(GRAPH, path),
    "g.gml": lambda path: nx.write_gml(GRAPH, path),
    "g.net": lambda path: nx.write_pajek(GRAPH, path),
    "g.adjlist": lambda path: nx.write_adjlist(GRAPH, path),
    "g.edgelist": lambda path: nx.write_edgelist(GRAPH, path),
    "g.mtx": rows("{1} {0}", "%%MatrixMarket matrix coordinate pattern symmetric\n60 60 186\n"),
    "out.konect": rows("{}\t{}\n% sym unweighted", "% sym unweighted\n"),
    "remarks.txt": rows("{} {}\n# ok"),
    "savetxt.txt": lambda path: np.savetxt(path, PAIRS),
    "floats.csv": rows("{},{}.0", "source,target\n"),
    "r.txt": rows('"{at}" "{}" "{}"', '"from" "to"\n'),
    "neo4j.csv": rows(',,,"{}","{}","PAID"', NEO4J),
    "quotes.csv": rows('"""{}""","""{}"""', "a.name,b.name\n"),
    "g.csv.xz": lambda path: path.write_bytes(lzma.compress(EDGES.to_csv().encode())),
    "g.zip": lambda path: archive(path, edges=EDGES.to_csv(index=False), readme="a"),
    "g.xlsx": lambda path: EDGES.to_excel(path),
    "spark.csv": parts("csv"),
    "spark.parquet": parts("parquet"),
}


@pytest.mark.filterwarnings("error:.*load_merged_cells")
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_graph(tmp_path, name):
    WRITERS[name](tmp_path / name)
    got = read(tmp_path / name)
    assert got.ids.to_pylist() == list(map(str, range(1, 61)))
    assert (got.graph.edges.index.T + 1).tolist() == PAIRS
    assert (got.positive_mask.nonzero()[0] + 1).tolist() == KNOWN
    assert got.graph.attributes == () and not got.notes.warnings


def test_networkx_edge_lists_keep_attributes_and_tuple_ids(tmp_path):
    graph = nx.Graph()
    for a, b in PAIRS:
        graph.add_edge((0, a), (0, b), weight=a + b / 100, kind=["mail", "call, long"][a % 2])
    nx.write_edgelist(graph, tmp_path / "g.edgelist")
    edges = read(tmp_path / "g.edgelist", positives=[(0, node) for node in KNOWN]).graph.edges
    assert (edges.index.T + 1).tolist() == PAIRS
    np.testing.assert_allclose(edges.weight, [a + b / 100 for a, b in PAIRS], rtol=1e-6)
    assert [edges.type.names[code] == "mail" for code in edges.type.codes] == [
        a % 2 == 0 for a, _ in PAIRS
    ]
    nx.write_edgelist(graph, tmp_path / "bare.txt", data=False)
    assert read(tmp_path / "bare.txt", positives=[(0, n) for n in KNOWN]).graph.num_edges == 186


def test_a_graph_files_ids_may_be_an_attribute(tmp_path):
    graph = nx.Graph(GRAPH)
    nx.set_node_attributes(graph, {n: {"name": f"p{n}", "age": n % 9} for n in graph})
    nx.write_graphml(graph, tmp_path / "g.graphml")
    names = [f"p{node}" for node in KNOWN]
    with pytest.raises(UsageError, match="--id-column name"):
        read(tmp_path / "g.graphml", positives=names)
    got = read(tmp_path / "g.graphml", positives=names, id_column="name")
    assert got.graph.x.ravel().tolist() == [node % 9 for node in range(1, 61)]


@pytest.mark.parametrize("name", ["cp1252", "utf-16", "utf-8-sig", "xlsx", "r"])
def test_node_tables_in_any_encoding_and_from_excel_and_r(tmp_path, name):
    nodes = pd.DataFrame({"city": ["Zürich", "Paris €", "Oslo"] * 20}, index=range(1, 61))
    nodes["size"] = [1.234, 987] * 30
    path = tmp_path / f"nodes.{name}"
    if name == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Notes")
            nodes.to_excel(book, sheet_name="Data")
    elif name == "r":
        nodes.assign(size=[1.2340001, 987] * 30).to_csv(
            path, sep="\t", index_label=False, quoting=2
        )
    else:
        nodes.to_csv(path, encoding=name)
    got, expected = read(EDGES, path).graph, read(EDGES, nodes).graph
    assert got.columns == expected.columns
    np.testing.assert_allclose(got.x, expected.x, rtol=1e-6)


def saved(save, *arguments):
    save(file := io.BytesIO(), *arguments)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.mat", saved(scipy.io.savemat, {"a": np.eye(3)}), "MATLAB.*scipy.io.loadmat"),
        ("g.npz", saved(np.savez, np.eye(3)), "NumPy"),
        ("g.pkl", pickle.dumps(PAIRS), "pickle"),
        ("g.txt", b"c made up\np edge 2 1\ne 1 2\n", "DIMACS"),
        ("g.json", b'{"nodes": []}', "JSON"),
        ("g.dot", b"digraph G {\n1 -> 2\n}", "Graphviz"),
        ("g.csv", gzip.compress(b"1,2"), r"compressed.*\.gz"),
        ("g.graphml", b"<graphml><graph>", "Cannot read .* as a .graphml file"),
        ("g.xlsx", b"1,2", "Cannot read .* as a spreadsheet"),
        ("g.zip", b"1,2", "Cannot read"),
        ("g.csv", pd.DataFrame(PAIRS).T.to_csv(index=False, header=False).encode(), "2 rows"),
        (
            "g.csv",
            (nx.to_pandas_adjacency(GRAPH) * np.arange(60)).to_csv(sep=";").encode(),
            "matrix",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read(tmp_path / name)


def test_different_tables_are_not_joined(tmp_path):
    archive(tmp_path / "g.zip", a="1,2", b="3,4")
    with pytest.raises(UsageError, match=r"holds 'a\.csv', 'b\.csv'\. Unpack"):
        read(tmp_path / "g.zip")
    zipfile.ZipFile(tmp_path / "g.zip").extractall(tmp_path / "folder")
    with pytest.raises(UsageError, match="not parts of one table"):
        read(tmp_path / "folder")


def test_a_partition_column_is_read_from_parquet_and_named_for_csv(tmp_path):
    typed = EDGES.assign(channel=["card", "wire"] * 93)
    typed.to_parquet(tmp_path / "pq", partition_cols=["channel"])
    assert read(tmp_path / "pq").graph.digest == read(typed).graph.digest
    (part := tmp_path / "csv" / "channel=card").mkdir(parents=True)
    EDGES.to_csv(part / "part-0.csv", index=False)
    assert "'channel=card' are not read" in read(part.parent).notes.warnings[0]


def test_ids_of_text_match_across_the_row_groups_of_parquet(tmp_path):
    edges, known = EDGES.map("n{}".format), [f"n{node}" for node in KNOWN]
    edges.to_parquet(tmp_path / "g.parquet", row_group_size=50)
    assert (read(tmp_path / "g.parquet", positives=known).graph.edges.index.T + 1).tolist() == PAIRS


def test_a_plain_table_keeps_its_blanks_and_its_first_verdict(tmp_path):
    path = tmp_path / "verdicts.csv"
    path.write_bytes("Week 3;;\n;;\nnode;reason;verdict\né;a;yes\nu2;b;\n".encode("cp1252"))
    columns = {"node": ["é", "u2"], "reason": ["a", "b"], "verdict": ["yes", ""]}
    assert read_table(path, "verdicts", ReadOptions()) == columns
    path.write_text("ann,yes\nbob,no\n")
    assert read_table(path, "verdicts", ReadOptions()) == {"1": ["ann", "bob"], "2": ["yes", "no"]}
