import re
from xml.etree import ElementTree

import pytest
import vl_convert

import pubench
from pubench import Chart, Panel
from pubench.reporting.chart import row_styles


def point(method, x, y, **more):
    return {"dataset": "d", "method": method, "label": method, "x": x, "y": y, **more}


def drawn(points, **options):
    spec = Chart("A caption", points, [Panel("x", "y", "X", "Y", **options)]).spec()
    return ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))


def marks(svg, kind):
    groups = [g for g in svg.iter() if f"mark-{kind} role-mark" in g.get("class", "")]
    return [mark for group in groups for mark in group]


def looks(*rows):
    styles = row_styles(rows)
    return list(zip(*(styles[each]["scale"]["range"] for each in ("color", "shape")), strict=True))


def test_every_method_and_variant_has_a_look_of_its_own():
    names = set(pubench.available("methods").name)
    assert len(set(looks(*((name, name) for name in names)))) == len(names)
    assert len(set(looks(*((f"grab[hidden={n}]", "grab") for n in range(7))))) == 7


def test_a_look_does_not_depend_on_the_other_lines():
    assert looks(("mine", "mine")) == looks(("grab", "grab"), ("mine", "mine"))[1:]


def test_seeds_keep_their_own_lines_and_points_lie_where_the_scale_says():
    steps = [(0, 1, 1.0), (0, 0, 0.2), (1, 0, 0.4), (1, 1, None)]
    points = [point("grab", x, y, seed=seed, truth=0.5, y_std=None) for seed, x, y in steps]
    svg = drawn(points, scale=10, reference="truth", from_zero=True)
    lines = [re.findall(r",([\d.]+)", line.get("d")) for line in marks(svg, "line")]
    assert [[10 - float(y) / 15 for y in line] for line in lines] == [[2, 10], [4]]
    assert marks(svg, "rule")[0].get("transform").endswith(",75)")


@pytest.mark.parametrize("label", [r"=$\nonsense{$", "<b>&'\"]) + x", "n" * 150])
def test_a_users_names_stay_text_and_whole(label):
    svg = drawn([point("mine", 1, 1) | {"label": label, "dataset": label[:15]}])
    assert {label, label[:15]} <= {element.text for element in svg.iter()}


def test_a_figure_is_saved_with_its_data(tmp_path):
    chart = Chart("", [point("=mine", 1, 1)], [Panel("x", "y", "X", "Y")])
    png, pdf, data = chart.save(tmp_path / "v1.2")
    assert png.read_bytes().startswith(b"\x89PNG") and pdf.read_bytes().startswith(b"%PDF")
    assert data.name == "v1.2.csv" and "'=mine" in data.read_text()
