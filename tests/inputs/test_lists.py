import pytest

from pubench import UsageError


@pytest.mark.parametrize(
    "text",
    [
        "u6\r\n7\r\n\r\n NA \r\nu7\r\nu4\r\nu5\r\nu5",
        '\ufeffaccount\n"u6"\n"7"\nNA\nu7\nu4\nu5\n',
        "since;id\n2020;u6\n2020;7\n2021;NA\n2020;u7\n2020;u4\n2020;u5\n",
        ",account\n0,u6\n1,7\n2,NA\n3,u7\n4,u4\n5,u5\n",
    ],
)
def test_lists_as_people_save_them(files, text):
    assert files.result(positives=text) == files.result()
    assert not files.read(positives=text).notes.warnings


def test_an_id_with_a_comma_needs_no_quotes(files):
    got = files.read(nodes=[*files.nodes, ['"Smith, Ann"', "1", "DE"]], negatives="Smith, Ann\n")
    assert got.negative_mask.nonzero()[0].tolist() == [24]


def test_a_few_unmatched_ids_are_counted_even_in_the_first_row(files):
    got = files.read(positives=[["u77"], *files.positives, ["u78"]])
    assert got.positive_mask.sum() == 6 and got.notes.counts["unmatched_positives"] == 2


def test_a_wrong_column_names_the_right_one(files):
    rows = [["case", "who"], *([f"c{at}", name] for at, name in enumerate(files.ids[:6]))]
    with pytest.raises(UsageError, match=r"6 of 6 positives .*--positives-column who"):
        files.read(positives=rows)
    assert files.result(positives=rows, positives_column="who") == files.result()
    nodes = files.with_column("email", [f"p{at}@example.org" for at in range(24)])
    with pytest.raises(UsageError, match="They are in column 'email'"):
        files.read(nodes=nodes, positives=[[row[-1]] for row in nodes[1:7]])


def test_other_columns_of_ids_are_not_lost_or_mistaken(files):
    with pytest.raises(UsageError, match="List one id a line"):
        files.read(positives=[files.ids[at : at + 2] for at in range(0, 12, 2)])
    given = {"edges": "".join(f"{at},{(at + 1) % 20}\n" for at in range(20)), "nodes": None}
    rows = "".join(f"{at},{at + 10}\n" for at in range(6))
    got = files.read(positives=",account\n" + rows, **given)
    assert got.positive_mask.nonzero()[0].tolist() == [10, 11, 12, 13, 14, 15]
    with pytest.raises(UsageError, match="'account' matches the nodes as well as column 'case'"):
        files.read(positives="case,account\n" + rows, **given)


def test_unusable_lists(files):
    with pytest.raises(UsageError, match="Too few known positives: found 4"):
        files.read(positives=files.positives[:4])
    with pytest.raises(UsageError, match="nothing to rank"):
        files.read(positives=files.nodes)
    with pytest.raises(UsageError, match="share 1 node: 'u5'"):
        files.read(negatives="u5\nu8\n")
    labels = [["id", "bad"], *([name, str(at % 2)] for at, name in enumerate(files.ids[:12]))]
    with pytest.raises(UsageError, match="table of labels: column 'bad'"):
        files.read(positives=labels)


def test_notes_may_follow_the_ids(files):
    text = "#gene   note\n" + "".join(f"{name}   Binds zinc, twice\n" for name in files.ids[:6])
    assert files.result(positives=text) == files.result()


def test_ids_match_as_exports_respell_them(files):
    names = ["1", "101", "100000", "15000000", "=A1", "-x", "1e5"]
    got = files.read(nodes=[*files.nodes, *([name, "1", "DE"] for name in names)])
    written = ["1.0", "101.0", "1e+05", "1.5E7", "'=A1", "'-x", "1e5", '"101"', "1,000", "0101"]
    found = [got.ids[at].as_py() if at >= 0 else None for at in got.locate(written)]
    assert found == ["1.0", *names[1:], "101", None, None]


@pytest.mark.parametrize("role", ["edges", "nodes", "positives"])
def test_rounded_ids_are_refused_as_that(files, role):
    rows = getattr(files, role)
    with pytest.raises(UsageError, match="spreadsheet has rounded"):
        files.read(**{role: [*rows, *(["1.23457E+14", *row[1:]] for row in rows[-2:])]})


def test_a_first_line_0_is_a_node_only_where_it_can_be(files):
    assert files.result(positives=[["0"], *files.positives]) == files.result()
    given = {"edges": "".join(f"{at} {(at + 1) % 20}\n" for at in range(20)), "nodes": None}
    for text in ("0\n3\n4\n9\n12\n", "0\n9\n3\n0\n12\n4\n"):
        got = files.read(positives=text, **given)
        assert got.positive_mask.nonzero()[0].tolist() == [0, 3, 4, 9, 12]
    with pytest.raises(UsageError, match="starts with 0, which may be a node or the header"):
        files.read(positives="0\n9\n3\n12\n4\n7\n", **given)
