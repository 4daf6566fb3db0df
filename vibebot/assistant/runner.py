"""Which test runner a project is written for."""

from vibebot.runner.pytest_config import PytestConfigs
from vibebot.scan.index.module import read_module
from vibebot.scan.source.codebase import Codebase, is_test_file


def uses_pytest(codebase: Codebase) -> bool:
    declared = (d.name for project in codebase.projects.values() for d in project.dependencies)
    if PytestConfigs(codebase).of("").is_written or any("pytest" in name for name in declared):
        return True
    if any(path.endswith("conftest.py") for path in codebase.modules):
        return True
    tests = [path for path in codebase.modules if is_test_file(path)][:50]
    codebase.load(tests)
    names = (name for path in tests for name in read_module(codebase, path).names)
    return any(name.startswith("test_") for name in names) or any(
        found.module == "pytest" for path in tests for found in codebase.imports(path)
    )
