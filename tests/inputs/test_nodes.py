import pytest

from pubench import UsageError


def test_ids_come_out_as_they_went_in(files):
    got = files.read()
    assert got.ids.to_pylist() == files.ids
    assert got.positive_mask.tolist() == [True] * 6 + [False] * 18


def test_an_isolated_first_node_is_not_a_header(files):
    got = files.read(nodes=[["lonely", "3.5", "DE"], *files.nodes[1:]])
    assert got.ids[-1].as_py() == "lonely" and got.notes.counts["isolated_nodes"] == 1


def test_a_header_of_years_is_not_a_node(files):
    nodes = [["account", "2019", "2020"], *([row[0], row[1], row[1]] for row in files.nodes[1:])]
    with pytest.raises(UsageError, match=r"Cannot tell .*nodes\.csv"):
        files.read(nodes=nodes)
    assert list(files.read(nodes=nodes, header=True).notes.node_columns) == ["2019", "2020"]
    assert list(files.read(nodes=nodes, id_column="account").notes.node_columns) == ["2019", "2020"]


def test_a_wrong_id_column_names_the_right_one(files):
    nodes = [["country", "amount", "account"], *(row[::-1] for row in files.nodes[1:])]
    with pytest.raises(UsageError, match=r"100% are in column 'account'. Give --id-column account"):
        files.read(nodes=nodes)
    assert files.result(nodes=nodes, id_column="account") == files.result()
    with pytest.raises(UsageError, match=r"no column 'acount'.*'account'.* from 1 to 3"):
        files.read(nodes=nodes, id_column="acount")


def test_row_numbers_do_not_pass_for_numeric_ids(files):
    edges = "from,to\n" + "".join(f"{at},{(at + 1) % 10}\n" for at in range(10))
    rows = "".join(f"{at},{at * 3 % 10},{at}.5\n" for at in range(10))
    given = {"edges": edges, "positives": "1\n2\n3\n4\n5\n"}
    got = files.read(nodes=",account,size\n" + rows, **given)
    assert got.graph.x[[0, 3, 6], 0].tolist() == [0.5, 1.5, 2.5]
    with pytest.raises(UsageError, match="--id-column row or --id-column account"):
        files.read(nodes="row,account,size\n" + rows, **given)


def test_duplicates(files):
    assert files.result(nodes=[*files.nodes, files.nodes[3]]) == files.result()
    nodes = [*files.nodes, ["u9", "1.25", "DE"]]
    with pytest.raises(UsageError, match=r"'u9'.*'amount' is both .* '1.25'.*--duplicates first"):
        files.read(nodes=nodes)
    assert files.result(nodes=nodes, duplicates="first") == files.result()
    last = files.read(nodes=nodes, duplicates="last")
    assert last.graph.x[last.ids.to_pylist().index("u9"), 0] == 1.25


def test_a_total_is_no_node(files):
    assert files.result(nodes=[*files.nodes, ["Total", "99", ""]]) == files.result()
    with pytest.raises(UsageError, match=r"Row 25 .* has no id"):
        files.read(nodes=[*files.nodes, ["", "99", ""]])


@pytest.mark.parametrize("choice", ["country", "3", "-1", "3:-1", "COUNTRY"])
def test_columns_by_name_or_position(files, choice):
    excluded, chosen = files.read(exclude=choice), files.read(features=choice)
    assert excluded.notes.node_columns == {"amount": "number"}
    assert chosen.notes.node_columns == {"country": "category"}
