"""The experiments of the GRAB and PSSL papers."""

from pubench import hookimpl


@hookimpl
def pubench_experiments() -> dict[str, str]:
    return {
        "grab-table2": "pubench_papers.grab_tables:table2",
        "grab-table3": "pubench_papers.grab_tables:table3",
        "grab-table4": "pubench_papers.grab_tables:table4",
        "grab-fig1": "pubench_papers.grab_figures:figure1",
        "grab-fig2": "pubench_papers.grab_figures:figure2",
        "grab-fig3": "pubench_papers.grab_scaling:figure3",
        "grab-fig4": "pubench_papers.grab_figures:figure4",
        "pssl-table1": "pubench_papers.pssl:table1",
        "pssl-table2": "pubench_papers.pssl:table2",
    }
