# vibebot reviews its own commits and pushes, as it is in this checkout. To turn that on:
#     ./dev lint && .venv/bin/pre-commit install
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: local
    hooks:
      - id: vibebot
        name: vibebot
        entry: .venv/bin/vibebot hook --quick
        language: system
        stages: [pre-commit]
        always_run: true
        require_serial: true
        verbose: true
      - id: vibebot-push
        name: vibebot (full review)
        entry: .venv/bin/vibebot hook
        language: system
        stages: [pre-push]
        always_run: true
        require_serial: true
        verbose: true
