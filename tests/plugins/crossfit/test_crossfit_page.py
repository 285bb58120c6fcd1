import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs" / "crossfit.md"


def test_the_example_on_the_page_holds():
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert "assert" in example
    exec(example, {})
