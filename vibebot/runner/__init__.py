"""Runs the project's code: the copy, the environment, test selection and the sandbox."""
