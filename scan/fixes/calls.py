"""Answers to a call that no longer fits its signature."""

import ast
import re

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix, rename_title
from vibebot.scan.fixes.removed_names import existed, follow_gone
from vibebot.scan.fixes.typos import correction, near_names
from vibebot.scan.index.likeness import related, renamed_parameter
from vibebot.scan.index.nodes import Function, decorators, last_name
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.signatures import parameters, slot_names
from vibebot.scan.index.symbols import Symbol, as_class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit

_SEPARATOR = re.compile(r"(?>(?:[\s)]|#.*)*)[,(](?:\s|#.*)*")


def bad_call(diff: DiffMap, found: Finding) -> list[Fix]:
    """Adapt a call to its callee: the first of the finding's subjects that the head defines."""
    file = File(diff.head, found.path)
    node = file.node_at(found)
    call = next((n for n in (node, *file.module.ancestors(node)) if isinstance(n, ast.Call)), None)
    subjects = (Symbol(*subject) for subject in found.subjects)
    callee = next((symbol for symbol in subjects if symbol.node(diff.head)), None)
    return _Call(diff, file, call, callee).fixes() if call and callee else []


def name_arguments(diff: DiffMap, found: Finding) -> list[Fix]:
    """Pass arguments by name, so that each reaches the parameter that it did before."""
    file = File(diff.head, found.path)
    call = file.module.parent(file.node_at(found))
    title = f"Pass the arguments of {found.name} that moved by name"
    return _by_keyword(file, call, [*found.details], title) if isinstance(call, ast.Call) else []


class _Call:
    """One call, with what it calls as that is now and as it was in the base."""

    def __init__(self, diff: DiffMap, file: File, call: ast.Call, callee: Symbol) -> None:
        self.diff, self.file, self.call, self.callee = diff, file, call, callee
        self.was = diff.predecessor(callee)
        self.old = self.was.node(diff.base) if self.was else None
        self.new = callee.node(diff.head)
        self.accepted = _accepted(diff.head, callee)
        receiver = getattr(call.func, "value", None) if last_name(call) == callee.word else None
        meaning = define(diff.head, file.path, receiver) if type(receiver) is ast.Name else ""
        marks = decorators(self.new) if self.new else []
        is_on_class = as_class(diff.head, meaning) and "classmethod" not in marks
        is_unbound = is_on_class or "staticmethod" in marks
        # Whether Python supplies the first argument.
        self.bound = isinstance(self.new, Function) and bool(callee.owner.name) and not is_unbound

    def fixes(self) -> list[Fix]:
        old, new, given = self.old, self.new, len(self.call.args)
        for keyword in self.call.keywords:
            is_unknown = keyword.arg and keyword.arg not in self.accepted
            if is_unknown and (fixes := self._keyword(keyword, str(keyword.arg))):
                return fixes
        if isinstance(old, Function) and isinstance(new, Function):
            before, after = slot_names(old)[self.bound :], slot_names(new)[self.bound :]
            if given <= len(after):
                unnamed = [arg.arg for arg in new.args.posonlyargs]
                return self._by_position(unnamed[self.bound + given :])
            renames = ((name, renamed_parameter(old, new, name)) for name in before)
            before = [words[0] if len(words) == 1 else name for name, words in renames]
        elif self.was and new and "kw_only=True" in ast.unparse(new):
            before, after = _accepted(self.diff.base, self.was), []
        else:
            return []
        names = before[len(after) : given]
        is_alike = before[: len(after)] == after and len(before) >= given
        is_alike = is_alike and set(self.accepted).issuperset(names)
        title = f"Pass the keyword-only arguments of {self.callee.name} by name"
        return _by_keyword(self.file, self.call, names, title) if is_alike else []

    def _keyword(self, keyword: ast.keyword, name: str) -> list[Fix]:
        old, new = self.old, self.new

        def to(word: str) -> tuple[Edit, ...]:
            return self.file.respell([keyword], name, word)

        if isinstance(old, Function) and isinstance(new, Function) and name in parameters(old):
            words = renamed_parameter(old, new, name)
            return [Fix(rename_title(name, word), word, to(word), name) for word in words]
        if isinstance(new, ast.ClassDef) and existed(self.diff, self.callee, name):
            return [fix.plus(*to(fix.answer)) for fix in follow_gone(self.diff, self.callee, name)]
        passed = {other.arg for other in self.call.keywords}
        free = [w for w in self.accepted[self.bound + len(self.call.args) :] if w not in passed]
        needed = [w for w in free if isinstance(new, Function) and not parameters(new)[w]]
        words = near_names(name, free) or [w for w in needed if related(name, w)]
        return [correction(name, word, to(word)) for word in words]

    def _by_position(self, names: list[str]) -> list[Fix]:
        file, keywords = self.file, [each for each in self.call.keywords if each.arg in names]
        first = [keyword.arg for keyword in self.call.keywords[: len(keywords)]]
        if not keywords or first != names[: len(keywords)]:
            return []
        starts = (file.module.span(keyword)[0] for keyword in keywords)
        edits = tuple(Edit(file.path, at, file.module.text.index("=", at) + 1, "") for at in starts)
        title = f"Pass the positional-only arguments of {self.callee.name} by position"
        return [Fix(title, "to drop the keyword", edits)]


def _by_keyword(file: File, call: ast.Call, names: list[str], title: str) -> list[Fix]:
    """Put `names` before the last positional arguments."""
    if not names or any(isinstance(argument, ast.Starred) for argument in call.args):
        return []
    # An argument's own span leaves out its parentheses, so look from the end of the one before.
    ends = (file.module.span(node)[1] for node in [call.func, *call.args][-len(names) - 1 : -1])
    gaps = zip(names, (_SEPARATOR.match(file.module.text, end) for end in ends), strict=True)
    edits = tuple(file.insert(gap.end(), f"{name}=") for name, gap in gaps if gap)
    return [Fix(title, ", ".join(f"{name}=" for name in names), edits)]


def _accepted(codebase: Codebase, callee: Symbol) -> list[str]:
    """The parameters of a function, or the fields of a class."""
    if isinstance(node := callee.node(codebase), Function):
        return list(parameters(node))
    family = lineage(codebase, filter(None, [as_class(codebase, callee)]))
    statements = (line for kin in reversed(family) for line in kin.node.body)
    names = (last_name(line.target) for line in statements if isinstance(line, ast.AnnAssign))
    return list(dict.fromkeys(names))
