import pytest
from matplotlib.colors import to_hex

from pubench import Chart, Panel
from pubench.core.registry import Registry
from pubench.reporting import chart as chart_module
from pubench.reporting.figures import method_style


def point(method, x, y, **more):
    return {"dataset": "d", "method": method, "label": method, "x": x, "y": y, **more}


def drawn(points, monkeypatch, tmp_path, **options):
    monkeypatch.setattr(chart_module, "save_figure", lambda figure, data, stem: figure)
    return Chart("", points, [Panel("x", "y", "X", "Y", **options)]).save(tmp_path).axes[0]


def test_every_built_in_method_has_a_colour_of_its_own():
    names = {entry.name for catalog in Registry().methods.values() for entry in catalog}
    assert len({to_hex(method_style(name)["color"]) for name in names}) == len(names)


def test_a_colour_does_not_depend_on_the_other_lines(monkeypatch, tmp_path):
    alone = drawn([point("mine", 1, 1)], monkeypatch, tmp_path).lines[0]
    second = drawn([point("grab", 1, 0), point("mine", 1, 1)], monkeypatch, tmp_path).lines[1]
    assert (alone.get_color(), alone.get_marker()) == (second.get_color(), second.get_marker())


def test_seeds_of_different_lengths_keep_their_own_lines(monkeypatch, tmp_path):
    steps = [(0, 1, 0.2), (0, 0, 0.1), (1, 0, 0.3)]
    points = [point("grab", x, y, seed=seed, truth=0.5) for seed, x, y in steps]
    lines = drawn(points, monkeypatch, tmp_path, scale=10, reference="truth").lines
    assert [list(line.get_ydata()) for line in lines] == [[1, 2], [3], [5, 5]]


def test_a_users_label_stays_text(tmp_path):
    points = [point("mine", 1, 1) | {"label": r"=$\nonsense{$"}]
    *_, data = Chart("", points, [Panel("x", "y", "X", "Y")]).save(tmp_path / "v1.2")
    assert data.name == "v1.2.csv"
    assert r"'=$\nonsense{$" in data.read_text()


@pytest.mark.parametrize("count, length", [(1, 150), (4, 20), (30, 8), (12, 60)])
def test_the_legend_stays_on_the_figure_and_off_the_panel(count, length, monkeypatch, tmp_path):
    points = [point(f"{number}".ljust(length, "n"), 1, number) for number in range(count)]
    axes = drawn(points, monkeypatch, tmp_path)
    axes.figure.draw_without_rendering()
    legend, page = axes.figure.legends[0].get_window_extent(), axes.figure.bbox
    assert page.x0 <= legend.x0 and legend.x1 <= page.x1 and page.y0 <= legend.y0
    assert legend.y1 < axes.bbox.y0 and axes.bbox.height > 1.5 * axes.figure.dpi
