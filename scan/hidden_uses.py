"""Uses of an altered member that ty sees only once the code has been rewritten for its eyes."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vibebot.scan.checker.annotations import annotated, as_written
from vibebot.scan.checker.diagnostic import Diagnostic
from vibebot.scan.checker.foreign_bases import without_foreign_bases
from vibebot.scan.finding import Finding
from vibebot.scan.gather import gather
from vibebot.scan.index.affected import altered_classes, altered_members
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay
from vibebot.scan.weighing import Weigher


def hidden_uses(weigher: Weigher, paths: Sequence[str], workdir: Path) -> Iterator[Finding]:
    """`paths` are the files that the change can affect. A use may be yielded more than once."""
    yield from _through_parameters(weigher, weigher.change.head, (), workdir)
    yield from _past_bases(weigher, paths, workdir)


def _through_parameters(
    weigher: Weigher, head: Codebase, also: Collection[str], workdir: Path
) -> Iterator[Finding]:
    """In `also`, and where a parameter with no annotation is handed an instance of the class."""
    members = {name for _, name in altered_members(weigher.altered)}
    files = annotated(head, altered_classes(head, weigher.altered), members) if members else {}
    if not (files or also):
        return
    typed = Codebase(Overlay(files, head.snapshot), like=head)

    def is_about_member(found: Diagnostic) -> bool:
        # A class that lost its bases takes other arguments, so then only attributes count.
        return not (members.isdisjoint(found.names) if found.is_about_attribute else also)

    suspects, _ = gather(typed, {*files, *also}, workdir, is_about_member)
    for suspect in filter(None, map(weigher.weigh, suspects)):
        if suspect.finding.cause:
            yield as_written(typed, suspect.finding)


def _past_bases(weigher: Weigher, paths: Sequence[str], workdir: Path) -> Iterator[Finding]:
    """Uses of a member that left a class with a library's base, which might have it too."""
    head, diff = weigher.change.head, DiffMap(weigher.change)
    gone = {key: found for key, found in weigher.altered.items() if found.gone and "." in key[1]}
    files = without_foreign_bases(head, altered_classes(head, gone))
    if not files:
        return
    use = re.compile(rf"\.(?:{'|'.join(name.rpartition('.')[2] for _, name in gone)})\b")
    users = [path for path in paths if use.search(head.text(path))]
    bare = Codebase(Overlay(files, head.snapshot), like=head)
    causes = {
        (found.cause, name.rpartition(".")[2]): Symbol(diff.origin(path), name)
        for (path, name), found in gone.items()
    }
    for found in _through_parameters(weigher, bare, users, workdir) if users else ():
        old = found.cause and causes.get((found.cause, found.name))
        if old and found.question and found.rule == "missing-attribute":
            signs = _is_field(old.node(weigher.change.base)), bool(diff.successors(old))
            question = found.question._replace(proves="crash", needed=not any(signs))
            yield found if all(signs) else replace(found, severity="warning", question=question)


def _is_field(node: ast.stmt | None) -> bool:
    """As in `size: int` or `size = Column(...)`, and unlike an override of a library's default."""
    return isinstance(node, ast.AnnAssign) or isinstance(getattr(node, "value", None), ast.Call)
