"""Answers to a bare name that is not defined at run time."""

import ast
import builtins
import re
from dataclasses import replace

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix, rename_title
from vibebot.scan.fixes.import_candidates import homes, translate, with_submodules
from vibebot.scan.fixes.import_editor import add_import, place_import, rewrite
from vibebot.scan.fixes.removed_names import follow_gone
from vibebot.scan.fixes.typos import correction, is_mistyped, may_be_another_word, near_names
from vibebot.scan.index.exports import exports, starred
from vibebot.scan.index.likeness import binds_alike, renamed_parameter
from vibebot.scan.index.module import Imported, read_module
from vibebot.scan.index.nodes import Function
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import attribute
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.edits import Edit

_BRANCH = ast.If | ast.IfExp | ast.For | ast.comprehension


def undefined_name(diff: DiffMap, found: Finding) -> list[Fix]:
    file, name = File(diff.head, found.path), found.name
    node = file.node_at(found)
    if node not in file.module.mentions.get(name, []):
        return []
    before = File(diff.base, diff.origin(found.path))
    # What the diff removed was spelt rightly, so a near name is no answer to it.
    match _old_bindings(diff, file, node, name):
        case [ast.alias() as alias, *_]:
            if _was_one_choice(before, alias):
                return []
            return _dropped_import(file, node, translate(file, before, alias))
        case [binding, *_]:
            renames = _renamed_local(diff, file, node, name, before.module.statement(binding))
            return [_respell(file, node, name, new) for new in renames]
    gone = attribute(diff.base, Symbol(before.path), name)
    if gone and not gone.node(diff.head):
        return follow_gone(diff, Symbol(file.path), name)
    return _never_defined(diff, file, node, name)


def use_before_assignment(diff: DiffMap, found: Finding) -> list[Fix]:
    """Correct `totl += 1` as an undefined name, if nothing else binds it."""
    file = File(diff.head, found.path)
    module, node = file.module, file.node_at(found)
    only_added_to = (
        isinstance(module.parent(n), ast.AugAssign) for n in module.visible(found.name, node)
    )
    if not all(only_added_to) or module.bindings(found.name):
        return []
    return [fix for fix in undefined_name(diff, found) if fix.answer.isidentifier()]


def type_checking_only(diff: DiffMap, found: Finding) -> list[Fix]:
    """Move the import out of its `if TYPE_CHECKING:` block."""
    file = File(diff.head, found.path)
    module, node = file.module, file.node_at(found)
    aliases = module.visible(found.name, node)
    if len(aliases) != 1 or not isinstance(alias := aliases[0], ast.alias):
        return []
    new, statement = module.imported(alias), module.statement(alias)
    edits = [place_import(file, node, new)]
    if edits == [add_import(file, new)]:
        match module.parent(statement):
            case ast.If(body=[ast.Import([_]) | ast.ImportFrom(_, [_])], orelse=[]) as guard:
                edits = _unguard(file, guard, new)
            case _:
                edits += rewrite(file, {alias: None})
    return [Fix(f"Import {found.name} at run time", f"`{new}`", tuple(edits))]


def importing(file: File, use: ast.AST, new: Imported) -> Fix:
    """Add the import `new` for `use`, with the submodules that the file reaches through it."""
    needed = with_submodules(file, new)
    edits = [place_import(file, use, each) for each in needed]
    if len(edits) > 1 and len({edit.start for edit in edits}) == 1:
        # Imports that go in the same place share the blank lines around them.
        line = re.compile(rf"([ \t]*){re.escape(str(needed[0]))}")
        lines = "\n".join(rf"\g<1>{each}" for each in needed)
        text, count = line.subn(lines, edits[0].text)
        edits = [edits[0]._replace(text=text)] if count else edits
    return Fix(f"Import {new.bound}", " and ".join(f"`{each}`" for each in needed), tuple(edits))


def _unguard(file: File, guard: ast.stmt, new: Imported) -> list[Edit]:
    match file.module.mentions.get("TYPE_CHECKING"):
        case [ast.alias() as flag, _]:
            return [file.replace(guard, str(new)), *rewrite(file, {flag: None})]
    return [file.replace(guard, str(new))]


def _old_bindings(diff: DiffMap, file: File, node: ast.AST, name: str) -> list[ast.AST]:
    """How the base bound `name`: in the function around `node`, or by a top-level import."""
    before = read_module(diff.base, diff.origin(file.path))
    scopes = {file.module.qualified(scope) for scope in file.module.scopes(node)[:-1]}
    if old := _old_function(diff, file, node):
        scopes.add(before.qualified(old))
    homes = (before.home(name, n) for n in before.mentions.get(name, []))
    local = next((s for s in homes if s is not before.tree and before.qualified(s) in scopes), None)
    imports: list[ast.AST] = [n for n in before.bindings(name) if isinstance(n, ast.alias)]
    return before.bindings(name, local) if local else imports


def _old_function(diff: DiffMap, file: File, node: ast.AST) -> Function | None:
    function = file.module.function(node)
    place = function and diff.predecessor(Symbol(file.path, file.module.qualified(function)))
    old = place.node(diff.base) if place and place.path == diff.origin(file.path) else None
    return old if isinstance(old, Function) else None


def _renamed_local(diff: DiffMap, file: File, node: ast.AST, name: str, was: ast.stmt) -> list[str]:
    """The new locals that may be `name`, which the statement `was` used to bind."""
    module = file.module
    old, function = _old_function(diff, file, node), file.module.function(node)
    if old and function and (parameters := renamed_parameter(old, function, name)):
        return parameters
    local = (new for new in sorted(module.mentions) if module.home(new, node) is not module.tree)
    fresh = [new for new in local if new != name and not _old_bindings(diff, file, node, new)]
    swaps = {swap[:2] for swap in diff.swaps(file.path)}
    now = {new: module.statement(module.visible(new, node)[0]) for new in fresh}
    alike = (new for new in fresh if binds_alike(was, now[new], name, new))
    return [new for new in fresh if (name, new) in swaps] or list(alike)


def _respell(file: File, node: ast.AST, old: str, new: str, typo: bool = False) -> Fix:
    """Rename every use of an undefined name in the scope of `node`."""
    module = file.module
    uses = (n for n in module.mentions[old] if module.scopes(n) == module.scopes(node))
    edits = file.respell(uses, old, new)
    return correction(old, new, edits) if typo else Fix(rename_title(old, new), new, edits)


def _was_one_choice(before: File, alias: ast.alias) -> bool:
    """Whether an import stood in a `try`, or in an `if` with an `else`, and so may fail alone."""
    around = before.module.parent(before.module.statement(alias))
    return isinstance(around, ast.Try | ast.ExceptHandler) or bool(getattr(around, "orelse", None))


def _dropped_import(file: File, node: ast.AST, old: Imported) -> list[Fix]:
    """Use the import's new alias if it has one, and otherwise put the import back."""
    module = file.module
    for alias in (n for n in module.nodes if isinstance(n, ast.alias)):
        new = module.imported(alias)
        if new[:2] == old[:2] and alias in module.visible(new.bound, node):
            return [_respell(file, node, old.bound, new.bound)]
    return [Fix(f"Restore the import of {old.bound}", f"`{old}`", (place_import(file, node, old),))]


def _never_defined(diff: DiffMap, file: File, node: ast.AST, name: str) -> list[Fix]:
    fixes = [importing(file, node, new) for new in homes(file, name)]
    # `math.fsum` is an attribute that the module really has, which outweighs a near name.
    if fixes and isinstance(file.module.parent(node), ast.Attribute):
        return fixes
    meant = _own_attribute(file, node, name) or near_names(name, _names_in_scope(file, node))
    meant = [new for new in meant if not (fixes and hasattr(builtins, new))]
    for new in meant:
        fix = _respell(file, node, name, new, typo=True)
        fixes.append(fix if _was_meant(diff, file, node, name, new) else replace(fix, edits=()))
    return fixes


def _was_meant(diff: DiffMap, file: File, node: ast.AST, wrong: str, right: str) -> bool:
    """Whether more than a likeness speaks for `right`. Without that, it is only a hint.

    A builtin is in scope everywhere, so being near one says little.
    """
    if (right, wrong) in {swap[:2] for swap in diff.swaps(file.path)}:  # The old line had it.
        return True
    if not hasattr(builtins, right) or file.module.visible(right, node):
        return not may_be_another_word(wrong, right)
    is_used = bool(re.search(rf"\b{right}\b", file.module.text))
    return wrong in ("true", "false") or (is_used and is_mistyped(wrong, right))


def _own_attribute(file: File, node: ast.AST, name: str) -> list[str]:
    """["self.name"] if the class around `node` has such a member, and otherwise []."""
    module = file.module
    method = module.home("self", node)
    cls = module.scopes(method)[0]
    if not isinstance(cls, ast.ClassDef) or getattr(method, "name", "") == name:
        return []
    member = attribute(file.codebase, Symbol(file.path, module.qualified(cls)), name)
    return [f"self.{name}"] if member else []


def _names_in_scope(file: File, node: ast.AST) -> set[str]:
    module = file.module
    names = {name for name in list(module.mentions) if module.visible(name, node)}
    names.update(*(exports(file.codebase, path) for path in starred(file.codebase, file.path)))
    if isinstance(node, ast.Constant):
        return names
    # Without a branch, a function's own name would make an endless recursion.
    if (function := file.module.function(node)) and not any(
        isinstance(n, _BRANCH) for n in ast.walk(function)
    ):
        names.discard(function.name)
    called = getattr(module.parent(node), "func", None) is node
    built_in = (n for n in dir(builtins) if called or not n.islower() or n in ("int", "str"))
    return names | {name for name in built_in if name[0] != "_"}
