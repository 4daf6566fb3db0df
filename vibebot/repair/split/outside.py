"""What the rest of the project does with a module's names."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from vibebot.scan.source.codebase import Codebase

_PATCHERS = re.compile(r"patch|setattr|delattr", re.IGNORECASE)


@dataclass
class Outside:
    """`used` names are reached through the module, and `starred` ones may be, by `import *`.

    `patched` maps a name to a file that replaces it.
    """

    used: set[str] = field(default_factory=set)
    starred: set[str] = field(default_factory=set)
    patched: dict[str, str] = field(default_factory=dict)


def read_outside(codebase: Codebase, path: str) -> Outside:
    """Find what other files use or patch in `path`. It goes by spelling, so may find too much."""
    parts = codebase.module_name(path).split(".")
    outside = Outside()
    files = codebase.snapshot.search(parts[-1:]) | codebase.importers([path])
    codebase.load(files)
    for file in sorted(files - {path}):
        source = codebase.source(file)
        if source is None:
            continue
        imports = codebase.imports(file)
        taken = {f.name for f in imports if f.name and codebase.resolve(f.module, file) == path}
        outside.used.update(taken)
        if "*" in taken:
            outside.starred.update(_starred(codebase, file, source.text))
        spellings = {".".join(parts[-2:])}
        if any(parts[-1] in (found.name, found.module) for found in imports):
            spellings.add(parts[-1])
        for known in list(spellings):
            spellings.update(re.findall(rf"\b{re.escape(known)} +as +(\w+)", source.text))
            spellings.update(re.findall(rf"(\w+) = .*\b{re.escape(known)}[\"'][)\]]", source.text))
        module = rf"\b(?:{'|'.join(map(re.escape, spellings))})"
        through = re.findall(rf"{module}(?:[.:]|,\s*[\"'])(?=(\w+))", source.text)
        outside.used.update(through)
        if (through or _PATCHERS.search(source.text)) and source.tree:
            outside.patched.update(dict.fromkeys(_patched(source.tree, module), file))
    outside.used.update(outside.patched)
    return outside


def _starred(codebase: Codebase, file: str, text: str) -> set[str]:
    """Every word in a file that has `import *`, and in its importers, which get those names too."""
    sources = filter(None, map(codebase.source, codebase.importers([file])))
    return set(re.findall(r"\w+", "\n".join([text, *(source.text for source in sources)])))


def _patched(tree: ast.Module, module: str) -> Iterator[str]:
    """The module's names that this file patches. `module` is a pattern for how it is spelled."""
    is_module = re.compile(rf"{module}\W*$").search
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(owner, name, ast.Store() | ast.Del()):
                yield from [name] if is_module(ast.unparse(owner)) else []
            case ast.Call(function, [target, *rest]) if _PATCHERS.search(ast.unparse(function)):
                text = ast.unparse(target)
                if is_module(text):
                    yield from (str(n.value) for n in rest[:1] if isinstance(n, ast.Constant))
                    yield from (keyword.arg for keyword in node.keywords if keyword.arg)
                # A target that is put together, as in f"{MODULE}.name", may lead anywhere.
                owner_pattern = "" if isinstance(target, ast.JoinedStr | ast.BinOp) else module
                yield from re.findall(rf"{owner_pattern}\.(\w+)['\"]$", text)
