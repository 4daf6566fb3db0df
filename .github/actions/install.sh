#!/usr/bin/env bash
# Install the vibebot that this script came with, at the locked versions, apart from the project.
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/../.." && pwd)
# -I: a venv.py or pip.py in the pull request must not be imported.
if ! "$PYTHON" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "::error::vibebot needs Python 3.11 or later; name one in the action's python input"
  exit 2
fi
"$PYTHON" -I -m venv --clear "$RUNNER_TEMP/vibebot"
"$RUNNER_TEMP/vibebot/bin/python" -I -m pip install \
  --quiet --no-compile --disable-pip-version-check \
  --constraint "$source_dir/requirements-dev.lock" "$source_dir"
