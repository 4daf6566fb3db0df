# vibebot reviews its own pull requests. A fork's gets annotations and a job summary.
name: vibebot

on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    steps:
      # The reviewer comes from the base, so that a change does not judge itself.
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: reviewer
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: project
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install what the tests need
        working-directory: project
        run: |
          python3 -m venv --upgrade-deps .venv
          .venv/bin/pip install --editable '.[mcp,serve]' --group dev
      - uses: ./reviewer/.github/actions/review # zizmor: ignore[self-repository] It must be the base's.
        with:
          path: project
