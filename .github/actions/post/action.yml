name: vibebot post
description: Publish a report that an unprivileged workflow made. Runs none of the project's code.

inputs:
  report:
    description: The JSON report, which is treated as untrusted.
    required: true
  push-suggestions:
    description: Also push the report's fixes to the branch vibebot/pr-N, unless it is a fork's. Needs write access to contents.
    default: "false"
  python:
    description: The Python, 3.11 or later, that runs vibebot.
    default: python3
  token:
    description: The token that posts.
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

    - name: Post
      shell: bash
      env:
        AUTHOR: ${{ inputs.author }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PUSH: ${{ inputs.push-suggestions }}
        REPORT: ${{ inputs.report }}
      run: |
        options=(--author "$AUTHOR")
        [[ $PUSH != true ]] || options+=(--push-suggestions)
        "$RUNNER_TEMP/vibebot/bin/vibebot" post "${options[@]}" -- "$REPORT"
