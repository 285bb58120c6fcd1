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


RING = [(at + 1, (at + step) % 60 + 1) for step in (1, 7) for at in range(60)]
NUMBERED = {"nodes": None, "positives": "3\n4\n5\n6\n7\n"}


@pytest.mark.parametrize(
    "nodes", [None, "id,x\n" + "".join(f"{n},{n % 7}\n" for n in range(1, 61))]
)
def test_a_weight_between_the_ends_is_noticed(files, nodes):
    edges = "".join(f"{a},{a * b % 9 + 1},{b}\n" for a, b in RING)
    with pytest.raises(UsageError, match="--source-column 1 --target-column 3"):
        files.read(edges=edges, **NUMBERED | {"nodes": nodes})
    got = files.read(edges="a,weight,b\n" + edges, **NUMBERED | {"nodes": nodes})
    assert got.graph.num_edges == 120 and got.notes.edge_columns == {"weight": "weight"}


def test_a_weight_between_two_kinds_of_node_is_noticed(files):
    with pytest.raises(UsageError, match="column 2 looks like a weight"):
        files.read(edges="".join(f"u{a},{a % 5 + 1},b{b}\n" for a, b in RING), nodes=None)


def test_further_columns_of_node_ids_are_noticed(files):
    text = "".join(f"{a} {b} {(a + 20) % 60 + 1}\n" for a, b in RING[:60][::-1])
    with pytest.raises(UsageError, match=r"column 3 also holds node ids.*\.adjlist"):
        files.read(edges=text, **NUMBERED)
    assert files.read(edges=files.save("g.adjlist", text), **NUMBERED).graph.num_edges == 120
    assert "'via' also" in files.read(edges="from to via\n" + text, **NUMBERED).notes.warnings[0]


def test_words_above_ids_with_digits_are_a_header(files):
    edges = "guest,hotel\n" + "".join(f"u{a},b{b}\n" for a, b in RING)
    assert (
        files.read(edges=edges, nodes=None, positives="u1\nu2\nu3\nu4\nu5").graph.num_edges == 120
    )


def test_the_headers_that_pandas_numbers_are_asked_about(files):
    edges = "0,1\n" + "".join(f"{a - 1},{b - 1}\n" for a, b in RING[1:])
    given = NUMBERED | {"nodes": "id,x\n" + "".join(f"{n},{n % 7}\n" for n in range(60))}
    with pytest.raises(UsageError, match="--header or --no-header"):
        files.read(edges=edges, **given)
    assert files.read(edges=edges, header=True, **given).graph.num_edges == 119
    with pytest.raises(UsageError, match="starts with 0, which may be a node or the header"):
        files.read(edges=edges, header=True, **given | {"positives": "0\n3\n4\n5\n6\n7\n"})


def test_whole_weights_that_pass_for_ids_do_not_make_an_adjacency_list(files):
    text = "".join(f"{a} {b} {(a * 7 + b) % 55 + 1}\n" for a, b in RING)
    got = files.read(edges=text, **NUMBERED)
    assert got.graph.num_edges == 120 and "give --weight-column 3" in got.notes.warnings[0]
    assert files.read(edges=text, weight_column=3, **NUMBERED).graph.edges.weight.max() > 50


@pytest.mark.parametrize(("first", "count"), [("ann,bob,0.5", 49), ("payer,payee,channel", 48)])
def test_where_the_ids_cannot_tell_a_header_the_other_cells_do(files, first, count):
    cell = "0.25" if count == 49 else "card"
    edges = [first.split(","), *([*row, cell] for row in files.edges[1:])]
    assert files.read(edges=edges, nodes=None).graph.num_edges == count


@pytest.mark.parametrize(
    ("counts", "row"),
    [
        ("60 120", "{a} {b}"),
        ("60\t120", "{a}\t{b}\n{b}\t{a}"),
        ("60,120,", "{a},{b},{a}.5"),
        ("60 60 120", "{a} {b} {a}.5"),
    ],
)
@pytest.mark.parametrize(
    "nodes", [None, "id,x\n" + "".join(f"{n},{n % 7}\n" for n in range(1, 61))], ids=["alone", "x"]
)
def test_a_line_that_counts_the_nodes_and_edges_is_no_edge(files, counts, row, nodes):
    edges, given = (
        "".join(row.format(a=a, b=b) + "\n" for a, b in RING),
        NUMBERED | {"nodes": nodes},
    )
    assert files.result(edges=f"{counts}\n{edges}", **given) == files.result(edges=edges, **given)
    assert not files.read(edges=f"{counts}\n{edges}", **given).notes.warnings


@pytest.mark.parametrize("first", ["10 9", "12 9"])
def test_counts_that_could_be_an_edge_are_asked_about(files, first):
    edges = f"{first}\n" + "".join(f"{at + 1} {at}\n" for at in range(1, 10))
    with pytest.raises(UsageError, match=f"starts with '{first}', which may count its nodes"):
        files.read(edges=edges, **NUMBERED)
    assert len(files.read(edges=edges, header=True, **NUMBERED).graph.edges) == 9
    assert len(files.read(edges=edges, header=False, **NUMBERED).graph.edges) == 10
