# Review each pull request on your own runner, with Ollama. For private repositories only:
# on a public one, anyone's pull request can run code on that machine.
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
    runs-on: [self-hosted, linux]
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - name: Install what the tests need
        run: |
          python3 -m venv .venv
          .venv/bin/pip install --editable . pytest
      - uses: OWNER/vibebot/.github/actions/review@COMMIT
        with:
          model: qwen2.5-coder:7b
