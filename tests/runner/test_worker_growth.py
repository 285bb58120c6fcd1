import pubench


def test_a_worker_that_grows_is_not_replaced(method_file, communities, tmp_path):
    body = f"""
    def fit(self, problem):
        if not hasattr(sys, "ballast"):
            sys.ballast = np.ones(50_000_000)
            time.sleep(1.1)  # loky looks at a worker's memory once a second
        pathlib.Path({str(tmp_path)!r}, f"{{os.getpid()}}.pid").touch()
        return pubench.Prediction(problem.labeled_mask)
    """
    plugin = method_file(body, imports="import os, pathlib, sys, time")
    table = pubench.run("mine", communities, seeds=2, jobs=1, plugins=[plugin])
    assert list(table["status"]) == ["ok"]
    assert len(list(tmp_path.glob("*.pid"))) == 1
