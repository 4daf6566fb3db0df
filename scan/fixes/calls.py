"""Answers to a call that no longer fits its signature."""

import ast
import re
from collections.abc import Collection, Iterator

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix, rename_title
from vibebot.scan.fixes.removed_names import existed, follow_gone
from vibebot.scan.fixes.typos import correction, near_names
from vibebot.scan.index.classes import ancestry
from vibebot.scan.index.likeness import related, renamed_parameter
from vibebot.scan.index.nodes import Function, decorators, last_name, positional
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import attribute, resolve
from vibebot.scan.index.signatures import parameters
from vibebot.scan.index.symbols import Symbol, defining
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit

_SEPARATOR = re.compile(r"(?>(?:[\s)]|#.*)*)[,(](?:\s|#.*)*")


def bad_call(diff: DiffMap, found: Finding) -> list[Fix]:
    file = File(diff.head, found.path)
    node = file.node_at(found)
    call = next((n for n in (node, *file.module.ancestors(node)) if isinstance(n, ast.Call)), None)
    if call is None:
        return []
    fixes = (
        fix for callee in _callees(file, call) for fix in _Call(diff, file, call, callee).fixes()
    )
    return list({fix.answer: fix for fix in fixes}.values())


def _callees(file: File, call: ast.Call) -> Iterator[Symbol]:
    """The function, or a class of fields; for a receiver of unknown type, all such methods."""
    codebase, func = file.codebase, call.func
    if place := resolve(codebase, file.path, func):
        is_class = isinstance(place.node(codebase), ast.ClassDef)
        makers = (attribute(codebase, place, name) for name in ("__init__", "__new__") if is_class)
        yield next(filter(None, makers), place)
    elif isinstance(func, ast.Attribute):
        yield from (method for method in defining(codebase, func.attr) if method.owner.name)


class _Call:
    """One call, with what it calls as that is now and as it was in the base."""

    def __init__(self, diff: DiffMap, file: File, call: ast.Call, callee: Symbol) -> None:
        self.diff, self.file, self.call, self.callee = diff, file, call, callee
        self.was = diff.predecessor(callee)
        self.old = self.was.node(diff.base) if self.was else None
        self.new = callee.node(diff.head)
        self.accepted = _accepted(diff.head, callee)

    def fixes(self) -> list[Fix]:
        for keyword in self.call.keywords:
            unknown = keyword.arg and keyword.arg not in self.accepted
            if unknown and (fixes := self._keyword(keyword, str(keyword.arg))):
                return fixes
        if isinstance(self.old, Function) and isinstance(self.new, Function):
            return self._change_of_form(self.old, self.new)
        if self.was and self.new and "kw_only=True" in ast.unparse(self.new):
            return self._by_keyword(_accepted(self.diff.base, self.was), self.accepted, keep=0)
        return []

    def _keyword(self, keyword: ast.keyword, name: str) -> list[Fix]:
        old, new = self.old, self.new

        def to(word: str) -> tuple[Edit, ...]:
            return self.file.respell([keyword], name, word)

        if isinstance(old, Function) and isinstance(new, Function) and name in parameters(old):
            words = renamed_parameter(old, new, name)
            return [Fix(rename_title(name, word), word, to(word), name) for word in words]
        if isinstance(new, ast.ClassDef) and existed(self.diff, self.callee, name):
            return [fix.plus(*to(fix.answer)) for fix in follow_gone(self.diff, self.callee, name)]
        taken = self._is_bound() + len(self.call.args)
        passed = {other.arg for other in self.call.keywords}
        free = [word for word in self.accepted[taken:] if word not in passed]
        needed = [w for w in free if isinstance(new, Function) and not parameters(new)[w]]
        words = near_names(name, free) or [w for w in needed if related(name, w)]
        return [correction(name, word, to(word)) for word in words]

    def _is_bound(self) -> bool:
        """Whether Python supplies the first argument."""
        marks = decorators(self.new) if self.new else []
        if (
            not self.callee.owner.name
            or "staticmethod" in marks
            or isinstance(self.new, ast.ClassDef)
        ):
            return False
        receiver = getattr(self.call.func, "value", None)
        if "classmethod" in marks or last_name(self.call.func) != self.callee.word or not receiver:
            return True
        place = resolve(self.diff.head, self.file.path, receiver)
        is_class = place is not None and isinstance(place.node(self.diff.head), ast.ClassDef)
        return not is_class or self.file.module.site(receiver).own_class() is not None

    def _change_of_form(self, old: Function, new: Function) -> list[Fix]:
        """The same arguments, for parameters that became keyword-only or positional-only."""
        bound, given = self._is_bound(), len(self.call.args)
        before, after = ([arg.arg for arg in positional(each)[bound:]] for each in (old, new))
        if given <= len(after):
            return self._by_position([arg.arg for arg in new.args.posonlyargs][bound + given :])
        renames = ((name, renamed_parameter(old, new, name)) for name in before)
        before = [words[0] if len(words) == 1 else name for name, words in renames]
        named = [arg.arg for arg in new.args.kwonlyargs]
        return self._by_keyword(before, named, len(after)) if before[: len(after)] == after else []

    def _by_position(self, names: list[str]) -> list[Fix]:
        keywords = [keyword for keyword in self.call.keywords if keyword.arg in names]
        in_order = [k.arg for k in self.call.keywords[: len(keywords)]] == names[: len(keywords)]
        if not keywords or not in_order:
            return []
        file = self.file
        starts = (file.module.span(keyword)[0] for keyword in keywords)
        edits = tuple(Edit(file.path, at, file.module.text.index("=", at) + 1, "") for at in starts)
        title = f"Pass the positional-only arguments of {self.callee.name} by position"
        return [Fix(title, "to drop the keyword", edits)]

    def _by_keyword(self, names: list[str], allowed: Collection[str], keep: int) -> list[Fix]:
        """Name every positional argument but the first `keep`, by the `names` that they had."""
        names = [name for name in names[keep : len(self.call.args)] if name in allowed]
        if not (edits := _keyword_edits(self.file, self.call, names, keep)):
            return []
        title = f"Pass the keyword-only arguments of {self.callee.name} by name"
        return [Fix(title, ", ".join(f"{name}=" for name in names), edits)]


def name_arguments(diff: DiffMap, found: Finding) -> list[Fix]:
    """Pass arguments by name, so that each reaches the parameter that it did before."""
    file, names = File(diff.head, found.path), list(found.details)
    call = file.module.parent(file.node_at(found))
    if not (names and isinstance(call, ast.Call)):
        return []
    edits = _keyword_edits(file, call, names, len(call.args) - len(names))
    title = f"Pass the arguments of {last_name(call)} that moved by name"
    return [Fix(title, ", ".join(f"{name}=" for name in names), edits)] if edits else []


def _keyword_edits(file: File, call: ast.Call, names: list[str], keep: int) -> tuple[Edit, ...]:
    """Put `names` before the positional arguments after the first `keep`: all of them, or none."""
    module, args = file.module, call.args
    if len(names) < len(args) - keep or any(isinstance(a, ast.Starred) for a in args):
        return ()
    # An argument's own span leaves out its parentheses, so look from the end of the one before.
    ends = (module.span(node)[1] for node in [call.func, *args][keep:])
    gaps = (_SEPARATOR.match(module.text, end) for end in ends)
    pairs = zip(names, gaps, strict=False)
    return tuple(file.insert(gap.end(), f"{name}=") for name, gap in pairs if gap)


def _accepted(codebase: Codebase, callee: Symbol) -> list[str]:
    """The parameters of a function, or the fields of a class."""
    if isinstance(node := callee.node(codebase), Function):
        return list(parameters(node))
    classes = (ancestor.node(codebase) for ancestor in reversed(ancestry(codebase, callee)))
    statements = (line for cls in classes if isinstance(cls, ast.ClassDef) for line in cls.body)
    names = (last_name(line.target) for line in statements if isinstance(line, ast.AnnAssign))
    return list(dict.fromkeys(names))
