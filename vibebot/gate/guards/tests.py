"""A patch is judged by the tests, so it may not change what they ask."""

import ast
import re
from collections.abc import Iterator

from vibebot.gate.guards.places import changed_tool_tables
from vibebot.gate.guards.proposal import Proposal, functions, references
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source

_SKIPPING = re.compile(
    r"(pytest|unittest)\.(.*\.)?(skip\w*|xfail|SkipTest|expectedFailure|exit)|.*\.skipTest"
)


def tampering(proposal: Proposal) -> Iterator[str]:
    patch = proposal.patch
    if patch.kind == "split" or (patch.kind, patch.source) == ("rename", "rule"):
        return
    mended_by_rule = {found.path for found in proposal.fixed if patch.source == "rule"}
    for path in patch.files:
        if not is_test_code(path) and not path.endswith("pytest.toml"):
            if patch.kind == "tests":
                yield f"{path} is not a test file; add tests only"
        elif patch.kind in ("tests", "feature"):
            yield from edited_tests(proposal.old, proposal.new, path)
        elif path not in mended_by_rule:
            yield f"{path} is part of the tests; fix the code and leave the tests as they are"
    for path in changed_tool_tables(proposal, "pytest"):
        yield f"the patch changes pytest's settings in {path}; leave them as they are"
    for place, name in proposal.introduced(_skips):
        yield f"{place} skips tests with {name}; they have to run and pass"
    for path in proposal.modules:
        if _examples(proposal.old.source(path)) - _examples(proposal.new.source(path)):
            yield f"the patch changes a doctest in {path}; leave the examples as they are"


def edited_tests(before: Codebase, after: Codebase, path: str) -> Iterator[str]:
    new = functions(after, path)
    for name, node in functions(before, path).items():
        if name not in new or ast.dump(new[name]) != ast.dump(node):
            yield f"the patch edits or removes {name} in {path}; only add new tests"


def _skips(source: Source) -> Iterator[tuple[int, str]]:
    return ((line, name) for line, name in references(source) if _SKIPPING.fullmatch(name))


def _examples(source: Source | None) -> set[str]:
    """Each doctest prompt, with the line after it."""
    return set(re.findall(r"^ *>>> .*\n.*", source.text, re.MULTILINE)) if source else set()
