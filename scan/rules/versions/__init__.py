"""unsupported-python: code that a version of Python that the project runs on cannot run."""
