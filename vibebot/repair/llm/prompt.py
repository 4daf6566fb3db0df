"""What the model is told: the code, the failure, and as much around them as fits."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from textwrap import dedent

from platformdirs import user_cache_path

from vibebot.masking import Secrets
from vibebot.model.client import Message, Model, estimate_tokens
from vibebot.model.code import fenced
from vibebot.repair.defect import Defect
from vibebot.repair.llm.region import Region, function_at
from vibebot.repair.llm.snippets import reindented
from vibebot.scan.finding import Failure
from vibebot.scan.index.listings import listings
from vibebot.scan.index.nodes import extent
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source

MAX_GUIDANCE = 2000
MAX_OUTPUT = 600
_MAX_TEST_LINES = 12
_MAX_OLD_LINES, _MAX_NEW_LINES = 20, 6
_MAX_DOCSTRING = 500
_MAX_SIGNATURES = 8
_MAX_SIGNATURE = 200
_EDIT_TOKENS = 400
# Models explain first, whatever they are told.
_PREAMBLE_TOKENS = 220
# What a runner leaves of a long value, or a summary so long that it was cut.
_SHORTENED = re.compile(r"\.\.\.|\d chars\]|^.{280}")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_PROSE = re.compile(r"""#[^\n]*|(["']{3}).*?\1|(["'])[^\n]*?\2""", re.DOTALL)
_BUILT_IN_METHODS = {name for kind in (str, list, dict, set) for name in dir(kind)}
# Left out in this order until the prompt fits.
_OPTIONAL = {"guidance": "project's instructions", "signatures": "signatures", "old": "old code"}


@dataclass(frozen=True)
class Prompt:
    """`notes` tell the user what was cut."""

    message: Message
    reply_tokens: int
    notes: tuple[str, ...]


def build_prompt(defect: Defect, region: Region, model: Model, guidance: str) -> Prompt:
    notes: list[str] = []
    if len(guidance) > MAX_GUIDANCE:
        guidance = guidance[:MAX_GUIDANCE].rpartition("\n")[0] + "\n[...]"
        notes.append(f"the model saw {MAX_GUIDANCE} characters of the project's instructions")
    purpose, code = _without_docstring(region) if region.name else ("", "\n".join(region.lines))
    parts = {
        "function": (purpose and f"Its documentation says:\n{purpose}\n\n") + fenced(code),
        "failure": _trouble(defect, notes, model.secrets),
        "old": _block(_old_lines(defect, region), _MAX_OLD_LINES),
        "new": _block(_new_lines(defect), _MAX_NEW_LINES),
        "signatures": _block(_signatures(defect.change.head, region), _MAX_SIGNATURES),
        "guidance": guidance.strip(),
    }
    skill = "bugfix" if region.name else "bugfix-excerpt"
    reply_tokens = (
        estimate_tokens(code) * 3 // 2 + _PREAMBLE_TOKENS if region.name else _EDIT_TOKENS
    )
    spare = [part for part in _OPTIONAL if parts[part]]
    while True:
        message = Message("user", model.skills.render(skill, **parts))
        if not spare or model.room([message]) >= reply_tokens:
            return Prompt(message, reply_tokens, tuple(notes))
        dropped = spare.pop(0)
        parts[dropped] = ""
        notes.append(f"the {_OPTIONAL[dropped]} did not fit in the model's context")


def _without_docstring(region: Region) -> tuple[str, str]:
    """The start of a long docstring, and the function without it: a model would write it again."""
    lines = reindented(region.lines, "", "    ")
    code = Source.of("\n".join(lines))
    node = function_at(code, 1)
    text = (node and ast.get_docstring(node)) or ""
    if not node or text.count("\n") < 2 or len(node.body) == 1:
        return "", code.text
    span = extent(node.body[0])
    start = text[:_MAX_DOCSTRING].rpartition("\n\n")[0] if len(text) > _MAX_DOCSTRING else text
    return start, "\n".join([*lines[: span.start - 1], *lines[span.stop - 1 :]])


def _failure(codebase: Codebase, failure: Failure, notes: list[str], secrets: Secrets) -> str:
    """The test's code up to the line that failed, and what it said."""
    said = secrets.mask(_message(failure))
    if len(said) > MAX_OUTPUT:
        notes.append(f"the model saw part of the test's output{_saved(said)}")
        said = f"{said[: MAX_OUTPUT // 3]}\n[...]\n{said[-MAX_OUTPUT * 2 // 3 :]}"
    source = codebase.source(failure.path)
    lines = [line for path, line in failure.frames if path == failure.path] or [failure.line]
    test = _test_code(source, lines[0]) if source else ""
    for path, line in failure.frames[-1:]:
        if not is_test_code(path) and (crashed := codebase.source(path)):
            said += f"\nThat is raised by this line:\n{crashed.line(line).strip()}"
    return f"This test fails:\n{failure.parameters}{test or failure.test}\n{said}"


def _message(failure: Failure) -> str:
    """The shortest form that has the values whole: unittest adds a diff that only repeats them."""
    lines = (line for line in failure.output.splitlines() if " != " in line)
    said = next((line for line in lines if failure.summary.startswith(line)), failure.summary)
    said = failure.output.strip() or said if _SHORTENED.search(said) else said
    return _ADDRESS.sub("", said)


def _trouble(defect: Defect, notes: list[str], secrets: Secrets) -> str:
    finding, head = defect.finding, defect.change.head
    if finding.rule == "test-failure":
        return _failure(head, defect.failures[0], notes, secrets)
    source = head.source(finding.path)
    line = source.line(finding.line).strip() if source else ""
    cause = finding.cause.message if finding.cause else ""
    return f"This line is wrong:\n{line}\n{finding.message} {cause}".rstrip()


def _test_code(source: Source, line: int) -> str:
    test = function_at(source, line)
    if test is None:
        return source.line(line).strip()
    reached = [node for node in test.body if node.lineno <= line] or test.body
    lines = source.lines[test.body[0].lineno - 1 : reached[-1].end_lineno]
    cut = ["..."] if len(lines) > _MAX_TEST_LINES else []
    return "\n".join([*cut, dedent("\n".join(lines[-_MAX_TEST_LINES:]))])


def _saved(output: str) -> str:
    file = user_cache_path("vibebot") / "test-output.txt"
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_text(output, encoding="utf-8", errors="replace")
    except OSError:
        return ""
    return f", all of which is in {file}"


def _new_lines(defect: Defect) -> Iterator[str]:
    """The part that the test fails for. A long one points at nothing, and is slow to read twice."""
    edit = defect.edit(defect.undone)
    lines = [line for path in defect.undone for line in edit.removed_text(path)]
    return iter(lines if len(lines) <= _MAX_NEW_LINES else ())


def _old_lines(defect: Defect, region: Region) -> Iterator[str]:
    """What the base had for the part that the test fails for, or else for the whole region."""
    if defect.undone:
        edit = defect.edit(defect.undone)
        for path in defect.undone:
            lines = edit.head.text(path).split("\n")
            yield from (lines[number - 1] for number in sorted(edit.added_lines(path)))
        return
    change, span = defect.change, region.span
    if old := change.base.source(change.old_path(region.path) or ""):
        for hunk in change.hunks(region.path):
            if hunk.new.start <= span.stop and hunk.new.stop > span.start:
                yield from map(old.line, hunk.old)


def _signatures(codebase: Codebase, region: Region) -> Iterator[str]:
    """Definitions that the region names, from its own file and then from those it imports."""
    # A word in a string or a comment is no use of a name, and a needless signature misleads.
    code = _PROSE.sub("", "\n".join(region.lines))
    words = set(re.findall(r"\w+", code)) - {region.name}
    # Shown `Name = ...` for its `tokens.Name`, a model writes plain `Name`.
    bare = set(re.findall(r"(?<![.\w])\w+", code))
    for path in (region.path, *sorted(codebase.dependencies(region.path))):
        for each in listings(codebase, path):
            text = each.signature
            if each.is_function:
                text += ": ..." + (each.owner and f"  # of {each.owner}")
            elif each.owner or isinstance(each.node, ast.ClassDef) or each.word not in bare:
                continue
            used_as = each.owner if each.word == "__init__" else each.word
            is_guess = each.owner and used_as in _BUILT_IN_METHODS
            if used_as in words and len(text) <= _MAX_SIGNATURE and not is_guess:
                yield text


def _block(lines: Iterator[str], limit: int) -> str:
    shown = list(islice(lines, limit))
    code = dedent("\n".join(shown)) + ("\n..." if next(lines, None) is not None else "")
    return fenced(code) if code.strip() else ""
