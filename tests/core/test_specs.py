import pytest

from pubench import UsageError
from pubench.core.specs import Spec, expand, format_spec, parse_specs


def test_commas_split_names_but_not_parameters():
    assert parse_specs(" grab[epsilon=0.8|0.9, hidden=32,label=A b], GCN+NRE,") == [
        Spec("grab", {"epsilon": ["0.8", "0.9"], "hidden": ["32"]}, "A b"),
        Spec("GCN+NRE", {}),
    ]


def test_a_formatted_spec_reads_back():
    [spec] = parse_specs(format_spec("m", {"a": [1, 2], "b": "x"}))
    assert expand(spec.grid) == [{"a": "1", "b": "x"}, {"a": "2", "b": "x"}]


@pytest.mark.parametrize("text", ["m[", "m]", "[a=1]", "m[a]", "m[a=]", "m[a=1,a=2]", "m[a=1]x"])
def test_malformed_text_is_refused(text):
    with pytest.raises(UsageError, match=r"Cannot read|twice"):
        parse_specs(text)
