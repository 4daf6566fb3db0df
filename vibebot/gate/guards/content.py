"""What a patch of any kind may not lose, add or leave undone."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from vibebot.gate.guards.proposal import Proposal, nodes, references
from vibebot.scan.index.listings import listings_in
from vibebot.scan.rules.notes import note_findings
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.syntax import meaning
from vibebot.scan.source.text import Source

_DEFINED = re.compile(
    r"^(?:\s*(?:async\s+def|def|class)\s+(\w+)|(\w+)\s*(?::[^=\n]+)?=(?!=))", re.MULTILINE
)
_ELISION = re.compile(
    r"#\s*(\.\.\.|…|TODO|FIXME|(the )?(rest of|remaining|existing|same as|unchanged|your code))",
    re.IGNORECASE,
)
_STUB = re.compile(r"pass$|raise NotImplemented\w*")
_DANGEROUS = {
    "runs a shell or program": r"os\.(system|popen|exec\w+|spawn\w+|posix_spawnp?)|pty\.spawn"
    r"|subprocess\.(run|call|Popen|check_\w+|get\w*output)|asyncio\.create_subprocess_\w+",
    "uses the network": r"socket\.(socket|create_\w+)|urllib\.request\.url(open|retrieve)"
    r"|(requests|httpx|urllib3|aiohttp)\.(get|post|put|patch|delete|head|request|stream"
    r"|\w*Client|\w*Session|PoolManager)|http\.client\.HTTPS?Connection|ftplib\.FTP\w*"
    r"|smtplib\.SMTP(_SSL)?|asyncio\.open_connection",
    "evaluates text as code": r"eval|exec|__import__",
    "deletes files": r"os\.(remove|removedirs)|shutil\.rmtree|.*\.(unlink|rmdir)",
    "ends the process": r"os\.(_exit|kill|killpg|abort)",
}
_MOST_LOST = 3


def no_change(proposal: Proposal) -> Iterator[str]:
    """From a model, new comments and spacing are no change either."""

    def content(source: Source | None, path: str) -> str | None:
        is_draft = path in proposal.modules and proposal.patch.source != "rule"
        return (meaning(source.text) if is_draft else source.text) if source else None

    old, new = proposal.old.source, proposal.new.source
    if all(content(old(path), path) == content(new(path), path) for path in proposal.patch.files):
        yield "the patch changes nothing in the code"


def unreadable(proposal: Proposal) -> Iterator[str]:
    """The other guards read the syntax tree. A rule's edit is narrow enough to do without."""
    for path in proposal.patch.files:
        source = proposal.new.source(path)
        if source is None:
            yield f"{path} cannot be checked: {proposal.new.unreadable(path)}"
        elif path in proposal.modules and not source.tree and proposal.patch.source != "rule":
            yield f"{path} does not parse with the patch; send complete and valid Python"


def dropped_code(proposal: Proposal) -> Iterator[str]:
    if proposal.patch.source == "rule" and proposal.patch.kind != "split":
        return
    old, new = (_defined(side, proposal.modules).keys() for side in (proposal.old, proposal.new))
    # A finding can be mended by correcting the name in a definition.
    respelt = (new - old) & {found.name for found in proposal.fixed}
    for name in () if respelt else sorted(old - new - {*proposal.patch.renamed}):
        yield f"the patch drops {name}; keep everything that is not at fault"
    for path in () if proposal.patch.kind == "split" else proposal.patch.files:
        yield from _shrunk(proposal, path)


def placeholders(proposal: Proposal) -> Iterator[str]:
    for place, what in proposal.introduced(_placeholders):
        yield f"{place} has {what} in place of code; write the code out in full"


def dangerous_calls(proposal: Proposal) -> Iterator[str]:
    for place, what in proposal.introduced(_dangers):
        yield f"{place} newly {what}; do without it"


def misplaced(proposal: Proposal) -> Iterator[str]:
    """The scan's notes, which here apply even where the project has turned them off."""
    for note in note_findings(proposal.edit):
        yield f"{note.path}:{note.line}: {note.message}"


def old_name_left(proposal: Proposal) -> Iterator[str]:
    """An unrelated namesake may stay. Uses that were missed are the rescan's to find."""
    for path in proposal.modules:
        old, new = _defined(proposal.old, [path]), _defined(proposal.new, [path])
        for name in proposal.patch.renamed:
            if new[name] > old[name] or (new[name] == old[name] > 0 and new.keys() - old.keys()):
                yield f"{path} still defines {name}; a rename leaves no old name behind"


def _defined(codebase: Codebase, paths: Iterable[str]) -> Counter[str]:
    """By pattern, as the index has nothing on a file that does not parse, and it may be mended."""
    sources = filter(None, map(codebase.source, paths))
    return Counter(a or b for source in sources for a, b in _DEFINED.findall(source.text))


def _shrunk(proposal: Proposal, path: str) -> Iterator[str]:
    """Losing over half of a function, or of a file, unless the base was as short."""
    base = proposal.change.base.source(proposal.change.old_path(path) or "")
    before, after, original = map(
        _sizes, (proposal.old.source(path), proposal.new.source(path), base)
    )
    for name, size in after.items():
        had = min(before.get(name, 0), original.get(name, before.get(name, 0)))
        if had - size > max(_MOST_LOST, had / 2):
            yield f"the patch drops most of {name or path}; keep everything that is not at fault"


def _sizes(source: Source | None) -> dict[str, int]:
    found = listings_in(source) if source else []
    sizes = {each.name: sum(isinstance(n, ast.stmt) for n in ast.walk(each.node)) for each in found}
    return {**sizes, "": sum(bool(line.strip()) for line in source.lines)} if source else {}


def _placeholders(source: Source) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(source.lines, 1):
        if _ELISION.search(text):
            yield line, "a comment"
    for node in nodes(source):
        match node:
            case ast.Expr(ast.Constant(value)) if value is ...:
                yield node.lineno, "'...'"
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                body = node.body[ast.get_docstring(node) is not None :]
                if len(body) == 1 and (stub := _STUB.match(ast.unparse(body[0]))):
                    yield body[0].lineno, repr(stub[0])


def _dangers(source: Source) -> Iterator[tuple[int, str]]:
    for line, name in references(source):
        for what, pattern in _DANGEROUS.items():
            if re.fullmatch(pattern, name):
                yield line, f"{what} with {name.rpartition('.')[2]}"
