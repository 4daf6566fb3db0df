name: CI

on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Install micromamba
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --repo mamba-org/micromamba-releases --pattern micromamba-linux-64 \
            --dir "$RUNNER_TEMP"
          sudo install "$RUNNER_TEMP/micromamba-linux-64" /usr/local/bin/micromamba
      - name: Let bubblewrap make user namespaces, which Ubuntu restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  other-systems:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install --constraint requirements-dev.lock . pytest pre-commit
      # Not from the checkout, whose vibebot/ has symbolic links that Windows may lack.
      - run: pytest --import-mode=append --override-ini pythonpath= tests/test_any_system.py
