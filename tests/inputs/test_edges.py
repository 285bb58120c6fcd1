import pytest

from pubench import UsageError


def pairs(got):
    names = got.ids.to_pylist()
    return {frozenset((names[a], names[b])) for a, b in got.graph.edge_index.T}


@pytest.mark.parametrize("given", [{}, {"nodes": None}])
def test_edges_are_those_in_the_file_whatever_repeats(files, given):
    edges = [*files.edges, *(row[::-1] for row in files.edges[1:4]), ["u9", "u9"]]
    got = files.read(edges=edges, **given)
    assert pairs(got) == set(map(frozenset, files.edges[1:]))
    assert sorted(got.ids.to_pylist()) == sorted(files.ids)
    assert got.notes.counts == {"duplicate_edges": 3, "self_loops": 1, "isolated_nodes": 0}
    assert files.result(edges=files.edges[:0:-1], **given) == files.result(**given)


@pytest.mark.parametrize("header", [["payer", "payee"], ["a1", "a2"]])
def test_with_nodes_any_header_is_told_from_an_edge(files, header):
    got = files.read(edges=[header, *files.edges[1:]])
    assert got.graph.num_edges == 48 and not got.notes.warnings
    assert "edges.csv: the first row is a header" in got.notes.decisions[0]


def test_without_nodes_a_first_row_of_unmatched_ids_needs_an_answer(files):
    edges = [["ann", "bob"], *files.edges[1:]]
    with pytest.raises(UsageError, match=r"Cannot tell .*'ann', 'bob'.* --header or --no-header"):
        files.read(edges=edges, nodes=None)
    assert files.read(edges=edges, nodes=None, header=True).graph.num_edges == 48
    assert files.read(edges=edges, nodes=None, header=False).graph.num_edges == 49


def test_a_header_whose_names_are_also_nodes_needs_an_answer(files):
    with pytest.raises(UsageError, match="Cannot tell"):
        files.read(edges=[*files.edges, ["u4", "target"]], nodes=None)


@pytest.mark.parametrize(("first", "count"), [("90 91\n", 11), ("citing cited\n", 10)])
def test_among_numbers_text_is_a_header_and_numbers_are_an_edge(files, first, count):
    ring = "".join(f"{at} {(at + 1) % 10}\n" for at in range(10))
    got = files.read(edges=first + ring, nodes=None, positives="1\n2\n3\n4\n5\n")
    assert got.graph.num_edges == count


def test_ends_are_found_by_name_or_chosen(files):
    rows = [["0.5", a, b] for a, b in files.edges[1:]]
    got = files.read(edges=[["weight", "FromNodeId", "ToNodeId"], *rows])
    assert got.graph.num_edges == 48 and got.notes.unused_edge_columns == ["weight"]
    edges = [["share", "payer", "payee"], *rows]
    with pytest.raises(UsageError, match="--source-column payer --target-column payee"):
        files.read(edges=edges)
    with pytest.raises(UsageError, match="'payer', 'payee' have more ids in common"):
        files.read(edges=edges, nodes=None)
    assert files.result(edges=edges, source_column="Payer", target_column=-1) == files.result()
    assert files.result(edges=rows, source_column=2, target_column=3) == files.result()


def test_row_numbers_are_not_taken_for_an_end(files):
    edges = [["n", "a", "b"], *([str(at), *row] for at, row in enumerate(files.edges[1:]))]
    with pytest.raises(UsageError, match="--source-column a --target-column b"):
        files.read(edges=edges)


def test_an_adjacency_matrix_is_not_taken_for_edges(files):
    matrix = [[str(int((a + b) % 3 == 0)) for b in range(20)] for a in range(20)]
    with pytest.raises(UsageError, match="looks like a matrix"):
        files.read(edges=matrix, nodes=[[str(at), f"{at}.5"] for at in range(20)])


def test_a_few_unmatched_ids_are_counted_and_near_misses_explained(files):
    got = files.read(edges=[*files.edges, ["U5", "u9"], ["u9", ""]])
    assert got.graph.num_edges == 48 and got.notes.counts["unmatched_edges"] == 2
    assert "'U5' is not 'u5'" in got.notes.warnings[0]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("from,to\n1.23E+11,5\n5,6\n", "spreadsheet has rounded"),
        ("from,to\n1,\n2,\n", "one column|matches no node"),
    ],
)
def test_without_nodes_mangled_ids_are_refused(files, edges, message):
    with pytest.raises(UsageError, match=message):
        files.read(edges=edges, nodes=None)
