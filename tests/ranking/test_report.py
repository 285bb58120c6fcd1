import numpy as np
import pandas as pd

import pubench

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"


class Explained(pubench.Method):
    def fit(self, problem):
        risk = problem.x[:, 0]

        def explain(nodes):
            return [[pubench.Reason("column", 0, 1.0, risk[node])] for node in nodes]

        return pubench.Prediction(1 / (1 + np.exp(4 - 2 * risk)), calibrated=True, explain=explain)


def test_the_page_draws_offline_and_keeps_text_as_text(browser, tmp_path):
    rng, file = np.random.default_rng(0), tmp_path / "report.html"
    ids = [f"{MARKUP}{at}" for at in range(300)]
    nodes = pd.DataFrame({"id": ids, MARKUP: rng.normal(size=300) + 4 * (np.arange(300) < 80)})
    edges = pd.DataFrame(rng.choice(ids, (900, 2)), columns=["source", "target"])
    ranked = pubench.rank(edges, nodes, ids[:30], method=Explained, report=file)

    page, events = browser.new_page(), []
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda request: request.url != file.as_uri() and events.append(request.url))
    page.goto(file.as_uri())
    for chart in ("expected-yield", "held-out-positives", "drivers"):
        page.wait_for_selector(f"figure[data-name={chart}] svg")
    first = page.locator("article").first
    assert first.locator("h3").text_content() == f"1. {ranked.node[0]}"
    assert first.locator("p").last.text_content().startswith(f"{MARKUP} is ")
    touching = edges[(edges == ranked.node[0]).any(axis=1)]
    neighbors = set(touching.to_numpy().ravel()) - {ranked.node[0]}
    assert set(first.locator("circle title").all_text_contents()) == neighbors
    assert page.title() == "Ranked nodes" and not page.locator("img").count() and not events
    page.close()
