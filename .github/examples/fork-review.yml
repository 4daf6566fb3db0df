# For pull requests from forks, part 1 of 2: run their code with a token that cannot write.
# Copy to .github/workflows/. Replace OWNER/vibebot and COMMIT with your copy of vibebot.
name: vibebot review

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
      pull-requests: read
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
        with:
          post: false
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: vibebot-report
          path: ${{ runner.temp }}/vibebot-report.json
          retention-days: 1
