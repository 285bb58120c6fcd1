name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: bash .ci/run

  lowest-bounds:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python .github/lowest_bounds.py > "$RUNNER_TEMP/lowest.txt"
      - run: pip install --constraint "$RUNNER_TEMP/lowest.txt" -e ".[test]"
      - run: pytest -n 2

  first-command:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    env:
      BIN: ${{ matrix.os == 'windows-latest' && '.venv/Scripts' || '.venv/bin' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Run the README's first command
        run: |
          command=$(grep -m 1 'python3 -m venv' README.md | tr -d '\r')
          command=${command//.venv\/bin/$BIN}
          eval "${command/python3/python}"
      - name: Test what differs between systems
        run: |
          "$BIN/python" -m pip install pytest
          "$BIN/python" -m pytest tests/core/test_neighbors.py tests/runner/test_process.py
