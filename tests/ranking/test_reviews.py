import pandas as pd
import pytest

import pubench
from pubench import UsageError
from pubench.inputs.options import ReadOptions
from pubench.ranking.verdicts import read_sheet


@pytest.fixture
def filled(case, tmp_path):
    """The first queue, with its true verdicts."""
    pubench.rank(**case, queue=tmp_path / "first.csv", queue_size=24)
    queue = pd.read_csv(tmp_path / "first.csv", dtype=str, na_filter=False)
    return queue.assign(verdict=["yes" if int(node) < 60 else "no" for node in queue.node])


def outcome(case, *reviewed):
    ranked = pubench.rank(**case, reviewed=list(reviewed))
    summary = ranked.attrs["summary"]
    return ranked.node.tolist(), summary["reviews"], summary["hidden_positives"]


def test_a_queue_is_mostly_the_best_with_reasons_and_no_verdicts(case, tmp_path):
    ranked = pubench.rank(**case, queue=tmp_path / "q.csv", queue_size=40)
    queue = pd.read_csv(tmp_path / "q.csv", dtype={"node": str})
    assert list(queue)[:4] == ["node", "score", "reason", "verdict"] and queue.verdict.isna().all()
    assert queue.node.tolist() == ranked.node[queue["rank"] - 1].tolist()
    assert queue["rank"][:30].tolist() == list(range(1, 31)) and queue.chance_one_in.sum() == 270
    assert queue.reason[:20].str.contains(r"\b[abc] is \d").all()
    assert queue.reason[33:].str.startswith("drawn by lot").all()


def test_reviewed_nodes_leave_the_list_and_count_the_rest(case, filled):
    nodes, reviews, hidden = outcome(case, filled)
    found = (filled.verdict == "yes").sum()
    assert len(nodes) == 270 - 24 and not set(nodes) & set(filled.node)
    assert reviews == {"positives": found, "negatives": 24 - found, "queues": 1}
    low, high = hidden["interval_90"]
    assert hidden["basis"] == "reviews" and low <= 30 - found <= high


def test_a_queue_as_spreadsheets_save_it(case, filled, tmp_path):
    right, yes = outcome(case, filled), filled.verdict == "yes"
    mangled = filled.assign(node=filled.node.astype(int), notes="asked, twice")
    mangled = mangled.assign(verdict=yes.map({True: "WAHR", False: "FALSCH"})).sort_values("node")
    mangled.to_csv(tmp_path / "german.csv", sep=";", index=False, encoding="utf-8-sig")
    by_pandas = filled.assign(verdict=yes.astype(float), out_of=270.0).rename(columns=str.title)
    by_pandas.to_csv(tmp_path / "pandas.csv")
    mangled.to_csv(tmp_path / "unicode.txt", sep="\t", index=False, encoding="utf-16")
    mangled.assign(verdict=yes, out_of=270).to_excel(tmp_path / "book.xlsx", index=False)
    for name in ("german.csv", "pandas.csv", "unicode.txt", "book.xlsx"):
        assert outcome(case, tmp_path / name) == right
    assert outcome(case, filled[10:], filled[:15]) == right


def test_rounds_may_be_joined_or_given_in_any_order(case, filled, tmp_path):
    pubench.rank(**case, reviewed=filled, queue=tmp_path / "second.csv", queue_size=24)
    second = pd.read_csv(tmp_path / "second.csv", dtype=str, na_filter=False)
    second["verdict"] = second.node.astype(int) < 60
    (tmp_path / "both.csv").write_text(second.to_csv(index=False) + filled.to_csv(index=False))
    right = outcome(case, filled, second)
    assert right[1]["queues"] == 2
    assert outcome(case, second, filled) == outcome(case, tmp_path / "both.csv") == right


def test_without_the_drawn_rows_or_their_chances_there_is_only_a_lower_end(case, filled):
    skipped = filled.assign(verdict=filled.verdict.where(filled.chance_one_in == "1", ""))
    for table in (
        filled[["node", "verdict"]],
        filled.set_index("node").verdict,
        skipped,
        filled[:18],
    ):
        hidden = outcome(case, table)[2]
        assert (hidden["basis"], hidden["estimate"], hidden["interval_90"][1]) == (
            "method",
            None,
            None,
        )
    assert set(filled.node[20:]) <= set(outcome(case, skipped)[0])


def test_confirmed_nodes_may_be_among_the_positives_too(case, filled):
    positives = [*case["positives"].read_text().split(), *filled.node[filled.verdict == "yes"]]
    assert outcome(case | {"positives": positives}, filled) == outcome(case, filled)


@pytest.mark.parametrize(
    "text",
    [
        "node,verdict\na,Yes\nb, n\nc,\n",
        "a,yes\nb,no\nc,?\n",
        "account,is_fraud,note\na,1,x\nb,0,y\nc,,z\n",
        ",user_id,outcome\n0,a,Fraud.\n1,b,not-fraud\n2,c,unsure\n",
        "label\tid\nTRUE\ta\nFALSE\tb\nNA\tc\n",
    ],
)
def test_any_table_of_ids_and_verdicts(tmp_path, text):
    (tmp_path / "v.csv").write_text(text)
    rows = read_sheet(tmp_path / "v.csv", ReadOptions()).rows
    assert [(row.id, row.positive) for row in rows] == [("a", True), ("b", False), ("c", None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,verdict\n100,yes\n101,ok\n", "the verdict 'ok' on '101'"),
        ("node,verdict\n100,1\n101,-1\n", "the verdict '-1' on '101'"),
        ("node,score,predicted\n100,0.9,1\n101,0.1,0\n", "holds the verdicts"),
        ("node,ann,bob\n100,yes,no\n101,no,no\n", "holds the verdicts"),
        ("case_id,user_id,verdict\n100,200,no\n", "holds the nodes' ids"),
        ("node,verdict\nx,yes\ny,no\n", "2 of 2 verdicts match no node"),
        ("node,verdict\n003,no\n", "'003' is negative in .*v.csv, but positive in the known pos"),
        ("node,verdict\n150,no\n", "'150' is negative in .*v.csv, but positive in .*other.csv"),
    ],
)
def test_what_is_ambiguous_or_contradictory_is_refused(case, tmp_path, text, message):
    (tmp_path / "v.csv").write_text(text)
    (tmp_path / "other.csv").write_text("node,verdict\n150,yes\n")
    with pytest.raises(UsageError, match=message):
        outcome(case, tmp_path / "other.csv", tmp_path / "v.csv")


def test_empty_verdicts_beside_only_yes_are_not_taken_for_no(case, filled, caplog):
    reviews = outcome(case, filled.replace({"no": ""}))[1]
    assert reviews["negatives"] == 0 and "Write no for the nodes that you cleared" in caplog.text


def test_verdicts_are_never_overwritten(case, filled, tmp_path):
    path = tmp_path / "first.csv"
    pubench.rank(**case, queue=path)  # one with no verdicts may be
    filled.to_csv(path, sep=";", index=False)
    before = path.read_bytes()
    for role in ("queue", "out", "report"):
        with pytest.raises(UsageError, match="holds verdicts"):
            pubench.rank(**case, **{role: path})
    with pytest.raises(UsageError, match="is an input"):
        pubench.rank(**case, reviewed=path, queue=path)
    assert path.read_bytes() == before


def test_ids_that_a_spreadsheet_would_change_come_back_whole(case, tmp_path):
    fragile = {"SEPT2": "2-Sep", "=1+1": "'=1+1", "12345678901234567": "1.23457E+16", "07": "7"}
    ids = [*(f"n{at}" for at in range(20)), "7", *fragile]
    nodes = pd.DataFrame({"id": ids, "x": [at % 7 + 0.5 for at in range(25)]})
    given = case | {"edges": None, "nodes": nodes, "positives": ids[:5]}
    pubench.rank(**given, queue=tmp_path / "q.csv")
    queue = pd.read_csv(tmp_path / "q.csv", dtype=str, na_filter=False)
    queue = queue[queue.exact_id != ""].replace({"node": fragile}).assign(verdict="no")
    assert set(outcome(given, queue)[0]) == set(ids[5:21])


def test_an_earlier_queue_that_was_left_out_is_noticed(case, filled, tmp_path):
    pubench.rank(**case, reviewed=filled, queue=tmp_path / "second.csv", queue_size=24)
    second = pd.read_csv(tmp_path / "second.csv", dtype=str, na_filter=False)
    second["verdict"] = second.node.astype(int) < 60
    both, alone = (
        " ".join(pubench.rank(**case, reviewed=given).attrs["summary"]["warnings"])
        for given in ([filled, second], second)
    )
    assert "gained" not in both and "gained 24 nodes" in alone
