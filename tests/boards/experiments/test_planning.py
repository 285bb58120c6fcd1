import pytest

from pubench import UsageError
from pubench.boards.experiments import plan_experiments
from pubench.core.registry import Registry


def grid(paper, names="third-table", **narrowing):
    planned = plan_experiments(Registry([paper]), names, **narrowing)
    return {
        each.name: {(c.row.label, c.source.name): c for c in each.design.cells} for each in planned
    }


def seeds(paper, **narrowing):
    return {key: len(c.seeds) for key, c in grid(paper, **narrowing)["third-table"].items()}


def test_a_row_keeps_its_name_while_the_papers_parameters_differ_by_dataset(paper):
    cells = grid(paper)["third-table"]
    assert cells["The Cut", "line"].row.params == {"level": 0.5}
    assert cells["The Cut", "other"].row.params == {"level": 0.25}
    assert "not there" in cells["The Cut", "absent"].source.missing_data


def test_the_users_parameters_win_and_name_the_row(paper):
    cells = grid(paper, methods="cut[level=0.1|0.2]", datasets="other")["third-table"]
    assert {label: c.row.params["level"] for (label, _), c in cells.items()} == {
        "The Cut[level=0.1]": 0.1,
        "The Cut[level=0.2]": 0.2,
    }


def test_limits_hold_until_the_user_asks_for_more(paper):
    default = seeds(paper)
    assert (default["The Cut", "other"], default["costly", "line"]) == (3, 1)
    assert default["costly", "other"] == 0
    assert seeds(paper, methods="costly")["costly", "other"] == 0
    assert seeds(paper, datasets="other")["costly", "other"] == 0
    assert seeds(paper, methods="costly", datasets="other") == {("costly", "other"): 1}
    assert seeds(paper, seeds=5)["costly", "line"] == 5


def test_a_name_goes_to_the_experiments_that_list_it_or_else_to_all(paper):
    both = "third-table,third-figure"
    assert list(grid(paper, both, methods="costly")) == ["third-table"]
    assert list(grid(paper, both, datasets="other")) == ["third-table"]
    assert list(grid(paper, both, methods="broken")) == ["third-table", "third-figure"]
    assert list(grid(paper, "third-figure", methods="costly", datasets="other")) == ["third-figure"]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"names": "third-tabel"}, "Did you mean 'third-table'.*all, "),
        ({"methods": "cutt"}, "Unknown method 'cutt'.*Choose from"),
        ({"methods": "svm"}, "svm is for ssl, but third-table takes methods for pu"),
        ({"methods": ""}, "No method"),
        ({"methods": "cut[label=a],costly[label=a]"}, "Two different rows"),
        ({"datasets": "lime"}, "Unknown dataset 'lime'.*Choose from"),
        ({"seeds": 0}, "Invalid seeds"),
    ],
)
def test_a_wrong_request_is_refused(paper, wrong, message):
    with pytest.raises(UsageError, match=message):
        grid(paper, **wrong)


def test_a_subclass_does_not_take_the_title_of_its_base(paper):
    class Mine(Registry([paper]).methods["pu"]["cut"].value):
        level: float = 0.1

    assert {label for label, _ in grid(paper, methods=[Mine, "cut"])["third-table"]} == {
        "Mine",
        "The Cut",
    }


def test_an_experiment_lists_a_method_whatever_its_parameters(paper):
    listed = 'methods="cut[level=0.1,label=Low],costly"'
    paper.write_text(paper.read_text().replace('methods="cut,costly"', listed))
    assert list(grid(paper, "third-table,third-figure", methods="cut")) == [
        "third-table",
        "third-figure",
    ]
