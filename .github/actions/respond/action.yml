name: vibebot respond
description: Carry out a /vibebot comment on a pull request, or tidy up after one that has closed. Runs none of the project's code.

inputs:
  python:
    description: The Python, 3.11 or later, that runs vibebot.
    default: python3
  token:
    description: The token that replies, and that advances the pull request's branch.
    default: ${{ github.token }}
  author:
    description: The login of the bot that the token belongs to.
    default: github-actions[bot]

outputs:
  head:
    description: The commit to review now. Empty if the command was refused.
    value: ${{ steps.respond.outputs.head }}
  base:
    description: The commit to compare it with.
    value: ${{ steps.respond.outputs.base }}

runs:
  using: composite
  steps:
    - name: Install vibebot
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - name: Respond
      id: respond
      shell: bash
      env:
        AUTHOR: ${{ inputs.author }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/vibebot/bin/vibebot" respond --author "$AUTHOR"
