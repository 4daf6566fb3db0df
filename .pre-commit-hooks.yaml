# always_run: pre-commit passes no deleted file, and a deletion can break its importers.
# verbose: warnings and skipped files would otherwise be hidden when the hook passes.
# language_version: the Python that runs pre-commit, and not the project's default, which may be old.
- id: vibebot
  name: vibebot
  description: Find what the staged change broke, and suggest proven fixes.
  entry: vibebot hook --quick
  language: python
  language_version: python3
  stages: [pre-commit, manual]
  always_run: true
  require_serial: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
- id: vibebot-push
  name: vibebot (full review)
  description: Review what is pushed, with the scoped tests and the model.
  entry: vibebot hook
  language: python
  language_version: python3
  stages: [pre-push, manual]
  always_run: true
  require_serial: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
