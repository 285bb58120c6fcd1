name: Leaderboards

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      boards: ${{ steps.list.outputs.boards }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: |
          boards=$(basename -s .toml leaderboards/*.toml | jq -Rnc '[inputs]')
          echo "boards=$boards" >> "$GITHUB_OUTPUT"

  check:
    needs: list
    strategy:
      fail-fast: false
      matrix:
        board: ${{ fromJSON(needs.list.outputs.boards) }}
    runs-on: ubuntu-latest
    timeout-minutes: 360
    env:
      BOARD: ${{ matrix.board }}
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install "torch<=2.13" .
      # Some boards have data that is never downloaded.
      - run: pubench leaderboard check --board "$BOARD" --allow-missing
