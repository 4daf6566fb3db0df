name: vibebot review
description: Find what a pull request broke, and suggest fixes that pass the tests.

inputs:
  model:
    description: The Ollama model that drafts fixes. Leave it empty to use none.
    default: ""
  ollama-url:
    description: Where Ollama listens.
    default: http://127.0.0.1:11434
  model-wait:
    description: Seconds to wait for Ollama before going on without it.
    default: "60"
  fail-on:
    description: The mildest finding that fails the job (error, warning, note or never).
    default: error
  fail-on-inconclusive:
    description: Also fail the job if a file could not be checked, or a gap was only accepted.
    default: "false"
  accept-gaps:
    description: What the tests may go without and still not fail the job, such as "network port:5432".
    default: ""
  post:
    description: If false, only write $RUNNER_TEMP/vibebot-report.json.
    default: "true"
  push-suggestions:
    description: Also push the fixes to the branch vibebot/pr-N. Needs write access to contents.
    default: "false"
  path:
    description: The folder of the checkout.
    default: .
  base:
    description: After a comment, the `base` output of the respond action.
    default: ""
  head:
    description: After a comment, its `head` output.
    default: ""
  python:
    description: The Python, 3.11 or later, that runs vibebot. The tests use the project's own.
    default: python3
  token:
    description: The token that fetches and posts. The project's code never gets it.
    default: ${{ github.token }}
  author:
    description: The login of the bot that the token belongs to.
    default: github-actions[bot]

runs:
  using: composite
  steps:
    - name: Install vibebot
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - name: Fetch the base and the head
      id: range
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || inputs.base }}
        BRANCH: ${{ github.event.pull_request.base.ref }}
        HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha || inputs.head }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        if [[ ! $GITHUB_EVENT_NAME =~ ^(pull_request|merge_group|issue_comment)$ ]]; then
          echo "::error::vibebot runs a pull request's code, so start it on pull_request or merge_group"
          exit 2
        fi
        if [[ ! "$BASE $HEAD" =~ ^[0-9a-f]{40,64}\ [0-9a-f]{40,64}$ ]]; then
          echo "::error::After a comment, give base and head from the outputs of the respond action"
          exit 2
        fi
        if git config --get-regexp '^http\..*\.extraheader$' > /dev/null; then
          echo "::error::Tests could read the checkout's token; set persist-credentials: false"
          exit 2
        fi
        source "$GITHUB_ACTION_PATH/../git-token.sh"
        if [[ $BRANCH ]]; then # The event's own commit may be from before the base last moved.
          tip=$(git ls-remote origin "refs/heads/$BRANCH" | cut -f1)
          BASE=${tip:-$BASE}
        fi
        fetch=(git fetch --quiet --no-tags --no-recurse-submodules)
        if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
          # GitHub knows how far back the two have to go to meet.
          url="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/compare/$BASE...$HEAD?per_page=1"
          printf 'Authorization: Bearer %s' "$GITHUB_TOKEN" |
            curl --fail --silent --show-error --location --retry 3 --max-time 60 --header @- \
              --output "$RUNNER_TEMP/vibebot-compare.json" "$url"
          depth=$("$RUNNER_TEMP/vibebot/bin/python" -I -c \
            'import json, sys; c = json.load(sys.stdin.buffer); print(max(c["ahead_by"], c["behind_by"]) + 1)' \
            < "$RUNNER_TEMP/vibebot-compare.json")
          "${fetch[@]}" --depth="$depth" origin "$BASE" "$HEAD"
        elif ! git merge-base "$BASE" "$HEAD" &> /dev/null; then
          "${fetch[@]}" origin "$BASE" "$HEAD"
        fi
        echo "commits=$BASE...$HEAD" >> "$GITHUB_OUTPUT"

    - name: Wait for the model
      id: model
      if: inputs.model != ''
      shell: bash
      env:
        OLLAMA_URL: ${{ inputs.ollama-url }}
        WAIT: ${{ inputs.model-wait }}
      run: |
        if [[ ! $WAIT =~ ^[0-9]{1,4}$ ]]; then
          echo "::error::model-wait must be a number of seconds, below 10000"
          exit 2
        fi
        until curl --fail --silent --noproxy '*' --max-time 5 --output /dev/null \
          --url "${OLLAMA_URL%/}/api/version"; do
          if ((SECONDS >= 10#$WAIT)); then
            echo "::warning::Ollama did not answer in $WAIT s, so this review uses no model"
            exit 0
          fi
          sleep 1
        done
        echo "up=true" >> "$GITHUB_OUTPUT"

    # What a pull_request run saves, only that pull request can read. After a comment the run
    # belongs to the default branch, so it gets no cache, and nor does a merge queue's last check.
    - name: Restore the traces of the tests
      if: github.event_name == 'pull_request'
      continue-on-error: true
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/vibebot-cache
        key: vibebot-${{ github.job }}-${{ github.event.pull_request.number }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: vibebot-${{ github.job }}-${{ github.event.pull_request.number }}-

    - name: Review
      id: review
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        COMMITS: ${{ steps.range.outputs.commits }}
        FAIL_ON: ${{ inputs.fail-on }}
        INCONCLUSIVE_FAILS: ${{ inputs.fail-on-inconclusive }}
        MODEL_UP: ${{ steps.model.outputs.up }}
        OLLAMA_HOST: ${{ inputs.ollama-url }}
        VIBEBOT_ACCEPT_GAPS: ${{ inputs.accept-gaps }}
        VIBEBOT_MODEL: ${{ inputs.model }}
      run: |
        # This step runs the pull request's code. The workflow may have set these for all steps.
        unset GITHUB_TOKEN GH_TOKEN "${!ACTIONS_@}"
        export VIBEBOT_CACHE="$RUNNER_TEMP/vibebot-cache"
        mkdir -p "$VIBEBOT_CACHE"
        options=(--settings-from base --require-sandbox --fail-on "$FAIL_ON")
        [[ $MODEL_UP == true ]] || options+=(--no-model)
        [[ $INCONCLUSIVE_FAILS != true ]] || options+=(--fail-on-inconclusive)
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        status=0
        report="$RUNNER_TEMP/vibebot-report.json"
        rm -f "$report"
        "$RUNNER_TEMP/vibebot/bin/vibebot" review "$COMMITS" "${options[@]}" \
          --output "$report" 2>&1 || status=$?
        printf '\n::%s::\n' "$resume"
        # Where the tests gave no verdict the status is 2, and there is still a report to post.
        ((status <= 1)) || [[ $status == 2 && -s $report ]] || exit "$status"
        echo "status=$status" >> "$GITHUB_OUTPUT"

    - name: Save the traces of the tests
      if: github.event_name == 'pull_request'
      continue-on-error: true
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/vibebot-cache
        key: vibebot-${{ github.job }}-${{ github.event.pull_request.number }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Post
      if: inputs.post == 'true'
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        AUTHOR: ${{ inputs.author }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PUSH: ${{ inputs.push-suggestions }}
      run: |
        options=(--author "$AUTHOR")
        [[ $PUSH != true ]] || options+=(--push-suggestions)
        "$RUNNER_TEMP/vibebot/bin/vibebot" post "$RUNNER_TEMP/vibebot-report.json" "${options[@]}"

    - name: Fail on findings
      if: steps.review.outputs.status != '0'
      shell: bash
      env:
        AUTHOR: ${{ inputs.author }}
        FAIL_ON: ${{ inputs.fail-on }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INCONCLUSIVE_FAILS: ${{ inputs.fail-on-inconclusive }}
        STATUS: ${{ steps.review.outputs.status }}
      run: |
        options=(--author "$AUTHOR" --fail-on "$FAIL_ON")
        [[ $INCONCLUSIVE_FAILS != true ]] || options+=(--fail-on-inconclusive)
        "$RUNNER_TEMP/vibebot/bin/vibebot" verdict "$RUNNER_TEMP/vibebot-report.json" "${options[@]}" && exit
        echo "vibebot found a problem in this pull request, or could not check all of it; see the review above."
        exit "$STATUS"
