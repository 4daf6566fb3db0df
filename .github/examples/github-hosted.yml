# Review each pull request on GitHub's runners, with no model.
# Copy to .github/workflows/. Replace OWNER/vibebot and COMMIT with your copy of vibebot.
name: vibebot

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  review:
    if: ${{ !contains(github.event.pull_request.labels.*.name, 'skip-vibebot') }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install what the tests need
        run: |
          python3 -m venv .venv
          .venv/bin/pip install --editable . pytest
      - uses: OWNER/vibebot/.github/actions/review@COMMIT
