"""Posts a report on a pull request. `publish` decides what; `github` and `gitea` say how."""
