# Review each pull request, and obey the comments `/vibebot apply`, `ignore` and `review`.
# Only `review` has the project's code, and only the other jobs can write.
# Copy to .github/workflows/. Replace OWNER/vibebot and COMMIT with your copy of vibebot.
name: vibebot

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled, closed]
  merge_group:
  issue_comment: # zizmor: ignore[dangerous-triggers] `respond` refuses forks and strangers before any code is fetched.
    types: [created]

permissions: {}

jobs:
  respond:
    # When a pull request closes, this deletes its branch vibebot/pr-N.
    if: github.event.action == 'closed' || (github.event.issue.pull_request && startsWith(github.event.comment.body, '/vibebot'))
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    outputs:
      base: ${{ steps.respond.outputs.base }}
      head: ${{ steps.respond.outputs.head }}
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - uses: OWNER/vibebot/.github/actions/respond@COMMIT
        id: respond

  review:
    needs: respond
    if: >-
      !cancelled() && github.event.action != 'closed'
      && !contains(github.event.pull_request.labels.*.name, 'skip-vibebot')
      && (github.event_name != 'issue_comment' || needs.respond.outputs.head)
    runs-on: ubuntu-latest
    timeout-minutes: 20
    concurrency:
      group: vibebot-review-${{ github.event_name }}-${{ github.event.pull_request.number || github.event.issue.number || github.ref }}
      cancel-in-progress: true
    permissions:
      contents: read
      pull-requests: read
    outputs:
      report: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha || needs.respond.outputs.head }}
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
          base: ${{ needs.respond.outputs.base }}
          head: ${{ needs.respond.outputs.head }}
          post: false
      - uses: actions/upload-artifact@v7
        id: upload
        if: ${{ !cancelled() }}
        with:
          name: vibebot-report
          path: ${{ runner.temp }}/vibebot-report.json
          overwrite: true
          retention-days: 1

  post:
    needs: review
    if: ${{ !cancelled() && needs.review.outputs.report }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency: vibebot-post-${{ github.event.pull_request.number || github.event.issue.number || github.ref }}
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v7
        with:
          name: vibebot-report
          path: ${{ runner.temp }}/report
      - uses: OWNER/vibebot/.github/actions/post@COMMIT
        with:
          report: ${{ runner.temp }}/report/vibebot-report.json
          push-suggestions: true

  # A run that a comment starts belongs to the default branch, so its `review` job cannot satisfy
  # a required check. This gives the reviewed commit a status of that name.
  status:
    needs: [respond, review]
    if: ${{ !cancelled() && needs.respond.outputs.head && needs.review.result != 'cancelled' }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      statuses: write
    steps:
      - env:
          HEAD: ${{ needs.respond.outputs.head }}
          RESULT: ${{ needs.review.result }}
          TOKEN: ${{ github.token }}
        run: |
          [[ $RESULT == success ]] || RESULT=failure
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          printf 'Authorization: Bearer %s' "$TOKEN" |
            curl --fail --silent --show-error --retry 3 --header @- --output /dev/null \
              --header 'Content-Type: application/json' \
              --data "{\"context\": \"review\", \"state\": \"$RESULT\", \"target_url\": \"$run\"}" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/statuses/$HEAD"
