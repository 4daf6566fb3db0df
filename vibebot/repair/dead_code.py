"""Code that has no effect. A patch that makes the author's new lines so has only cancelled them."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from vibebot.reducer.parts import EXITS, block_of
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import BLOCKS, Function, statements
from vibebot.scan.source.change import Change

_LOOPS = ast.For | ast.AsyncFor | ast.While


def newly_dead(change: Change, files: Mapping[str, bytes]) -> str:
    """What `files` leave without effect among the lines of `change` or their own, or ""."""
    patched = change.patched(files)
    for path in files:
        old, new = read_module(change.head, path), read_module(patched.head, path)
        before = Counter(what for _, what in _dead(old))
        after = [*_dead(new), *_abandoned(old, new)]
        more = Counter(what for _, what in after) - before
        new_lines = patched.added_lines(path)
        for line, what in after:
            if what in more and line in new_lines:
                return what
    return ""


def _dead(module: Module) -> Iterator[tuple[int, str]]:
    yield from _neutral_values(module)
    for function in (node for node in module.statements if isinstance(node, Function)):
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        reads = [name for name in names if isinstance(name.ctx, ast.Load)]
        for parameter in ast.iter_child_nodes(function.args):
            is_checked = isinstance(parameter, ast.arg) and parameter.arg not in ("self", "cls")
            if is_checked and (name := getattr(parameter, "arg", "")) not in {r.id for r in reads}:
                yield function.lineno, f"`{name}` is never used in `{function.name}`"
        for store in (name for name in names if isinstance(name.ctx, ast.Store)):
            own = [read for read in reads if read.id == store.id]
            if module.home(store.id, store) is function and _is_dead_store(module, store, own):
                yield store.lineno, f"a value of `{store.id}` is never used in `{function.name}`"
        for block in (getattr(node, name, ()) for node in statements(function) for name in BLOCKS):
            for first, second in pairwise(block):
                if isinstance(first, EXITS):
                    yield second.lineno, f"part of `{function.name}` can never run"


def _abandoned(old: Module, new: Module) -> Iterator[tuple[int, str]]:
    """Objects that were put to use, and are now only filled, as by `x.a = 1` or `x.add(1)`."""
    was_used = {(function, store.id) for function, store, is_used in _objects(old) if is_used}
    for function, store, is_used in _objects(new):
        if not is_used and (function, store.id) in was_used:
            yield store.lineno, f"`{store.id}` is built and never used in `{function}`"


def _objects(module: Module) -> Iterator[tuple[str, ast.Name, bool]]:
    """The function and the target of each local assignment, and whether the value goes anywhere."""
    for statement in module.statements:
        match statement:
            case ast.Assign([ast.Name() as store]) | ast.AnnAssign(ast.Name() as store):
                if isinstance(home := module.home(store.id, store), Function):
                    uses = module.uses(store.id, home)
                    reads = (n for n in uses if isinstance(getattr(n, "ctx", None), ast.Load))
                    yield home.name, store, not all(_fills(module, read) for read in reads)


def _fills(module: Module, read: ast.AST) -> bool:
    match module.parent(read):
        case ast.Attribute(value, _, context) | ast.Subscript(value, _, context) if value is read:
            return isinstance(context, ast.Store) or _fills(module, module.parent(read))
        case ast.Call(ast.Attribute() as method) as call if method is read:
            return isinstance(module.parent(call), ast.Expr)
    return False


def _neutral_values(module: Module) -> Iterator[tuple[int, str]]:
    """A 0 that is only ever added, or a 1 that is only ever a factor."""
    for statement in module.statements:
        match statement:
            case ast.AugAssign(ast.Name(name), _, ast.Constant(0 | 1 as value) as operand):
                operands: list[ast.AST] = [operand]
            case ast.Assign([ast.Name(name) as target], ast.Constant(0 | 1 as value)):
                operands = module.uses(name, module.home(name, target))
                operands.remove(target)
            case _:
                continue
        if operands and all(_changes_nothing(module.parent(n), n, value) for n in operands):
            yield statement.lineno, f"`{ast.unparse(statement)}` has no effect"


def _changes_nothing(outer: ast.AST, operand: ast.AST, value: object) -> bool:
    if not isinstance(outer, ast.BinOp | ast.AugAssign) or getattr(outer, "target", 0) is operand:
        return False
    either_side, right_side = (ast.Add, ast.Sub) if value == 0 else (ast.Mult, ast.Div)
    is_right = operand is not getattr(outer, "left", None)
    return isinstance(outer.op, either_side) or (is_right and isinstance(outer.op, right_side))


def _following(module: Module, statement: ast.stmt) -> Iterator[ast.stmt]:
    """The rest of its block and, from inside an `if`, the rest of the block around that."""
    block = block_of(module, statement)
    yield from block[block.index(statement) + 1 :]
    if isinstance(outer := module.parent(statement), ast.If):
        yield from _following(module, outer)


def _is_dead_store(module: Module, store: ast.Name, reads: list[ast.Name]) -> bool:
    """Nothing reads the name later, or the next statement to mention it replaces the value."""
    statement = module.parent(store)
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign):
        return False
    around = module.ancestors(statement)
    for read in reads:
        if module.site(read).scope is not module.site(store).scope:  # It may be called at any time.
            return False
    for later in _following(module, statement):
        if any(isinstance(node, EXITS) or node in reads for node in ast.walk(later)):
            break
        replaced = isinstance(later, ast.Assign) and ast.unparse(later.targets[0]) == store.id
        if replaced and not any(isinstance(node, ast.Try) for node in around):
            return True
    loops = [node for node in around if isinstance(node, _LOOPS)]
    start = module.span(loops[-1])[0] if loops else module.span(statement)[1]
    return all(module.span(read)[0] < start for read in reads)
