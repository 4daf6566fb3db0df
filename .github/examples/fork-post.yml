# For pull requests from forks, part 2 of 2: post the report, on a clean runner with no checkout.
# Copy to .github/workflows/. Replace OWNER/vibebot and COMMIT with your copy of vibebot.
name: vibebot post

on: # zizmor: ignore[dangerous-triggers] Nothing from the fork runs here; its report is only data.
  workflow_run:
    workflows: [vibebot review]
    types: [completed]

permissions: {}

jobs:
  post:
    if: github.event.workflow_run.event == 'pull_request' && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: vibebot-post-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
      cancel-in-progress: true
    permissions:
      actions: read
      pull-requests: write
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Download the report
        env:
          GH_TOKEN: ${{ github.token }}
          RUN: ${{ github.event.workflow_run.id }}
        run: gh run download "$RUN" --repo "$GITHUB_REPOSITORY" --name vibebot-report --dir "$RUNNER_TEMP/report"
      - uses: OWNER/vibebot/.github/actions/post@COMMIT
        with:
          report: ${{ runner.temp }}/report/vibebot-report.json
