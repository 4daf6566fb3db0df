"""Add a function and its tests. The two are drafted apart, so that each checks the other."""

import ast
import keyword
import re
from collections import Counter
from typing import NamedTuple

from vibebot.assistant.drafting.advice import advice
from vibebot.assistant.drafting.destination import Destination
from vibebot.assistant.drafting.drafter import Drafter
from vibebot.assistant.drafting.examples import check_examples
from vibebot.assistant.drafting.excerpt import words_of
from vibebot.assistant.drafting.splice import drafted, saved, with_block
from vibebot.assistant.result import TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.assistant.tasks.route import PATH
from vibebot.assistant.tasks.write_tests import TEST_TOKENS, Draft, path_for_tests, placeholders
from vibebot.errors import CannotRun
from vibebot.gate.patch import Patch
from vibebot.repair.llm.region import Unusable
from vibebot.report.plain import count
from vibebot.scan.index.listings import Listing, listings, listings_in
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Definition, Function
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.syntax import parse_natively
from vibebot.scan.source.text import Source

_FUNCTION_TOKENS = 400
_OWN_NAME = 3
_COMMON = words_of("add function test that the and with for from return given self str int list")
_NOTE = "The model wrote the tests as well as the function, so check that they say what you meant."
_SIGNATURE = re.compile(
    r"(?P<name>[^\W\d]\w*)(?P<parameters>\((?:[^()]|\([^()]*\))*\)(?: ?-> ?[\w.]+(?:\[.*?\]+)?)?)"
)
_NAMED = re.compile(
    r"\b(?:(?:called|named) |(?:function|helper|def) (?=`|\w+_|\w+ (?:that|which)\b))"
    r"[`'\"]?(?P<name>[^\W\d]\w*)(?P<parameters>)"
)
_ASIDES = re.compile(
    r"[,.]? (?:and|with|plus)(?: (?:add|write|a|some|its|unit))* tests?(?: (?:for|of) it)?"
    r"| (?:in|to|into) FILE|^[`'\",:]+"
)


class _Wanted(NamedTuple):
    """`parameters` is in brackets, or empty if the task leaves them open."""

    name: str
    parameters: str
    purpose: str


def run(job: Job) -> TaskResult:
    wanted = _wanted(job.task.text)
    likely = _likely_modules(job, wanted) or job.modules
    path = job.one_file(f"Which file should {wanted.name} go in?", likely)
    if not (module := read_module(job.codebase, path)).parses:
        raise CannotRun(f'{path} is not Python that can be read; try "fix {path}" first')
    if wanted.name in module.names:
        raise CannotRun(f"{path} already has a {wanted.name}; choose another name")
    drafter, tests = Drafter(job.workspace), None

    def attempt() -> TaskResult:
        """Only the function is drafted again: among many tests, some suit a wrong function."""
        nonlocal tests
        unit = _draft_function(job, drafter, wanted, path)
        check_examples(job.workspace, job.task.text, {path: unit.source.data})
        values = {"signature": unit.signature.partition("def ")[2], **placeholders(unit)}
        tests = tests or Draft(
            drafter.code("test-new-function", TEST_TOKENS, purpose=wanted.purpose, **values), unit
        )
        return _submit(job, unit, tests)

    giving_up = f"no draft of {wanted.name} passed its tests (the last: {{}})"
    return drafter.first_usable(attempt, giving_up)


def _wanted(text: str) -> _Wanted:
    text = PATH.sub(lambda path: "FILE" if path[0].strip("`'\"").endswith(".py") else path[0], text)
    match = min(
        filter(None, (_SIGNATURE.search(text), _NAMED.search(text))),
        default=None,
        key=lambda m: m.start("name"),
    )
    if not match or keyword.iskeyword(match["name"]):
        raise CannotRun('name the function, as in "add a function total(prices) that sums them"')
    if not parse_natively(f"def {match['name']}{match['parameters'] or '()'}: ..."):
        raise CannotRun(f"{match[0]} is not a valid signature; write it as Python does")
    purpose = re.sub(r"^\s*(?:that|which|to)\b", "", _ASIDES.sub("", text[match.end() :]))
    purpose = purpose.strip(" .") or match["name"].replace("_", " ")
    return _Wanted(match["name"], match["parameters"], f"{purpose[0].upper()}{purpose[1:]}.")


def _likely_modules(job: Job, wanted: _Wanted) -> list[str]:
    """The modules that share words with the function, the best first. A clear winner is alone."""
    codebase, paths = job.codebase, [path for path in job.modules if not is_test_code(path)]
    codebase.load(paths)
    own = dict.fromkeys(words_of(wanted.name + wanted.parameters), _OWN_NAME)
    weights = dict.fromkeys(words_of(wanted.purpose), 1) | own
    shared = {}
    for path in (path for path in paths if codebase.text(path).strip()):
        code = (d.signature for d in listings(codebase, path) if isinstance(d.node, Definition))
        shared[path] = words_of(" ".join([codebase.module_name(path), *code])) & weights.keys()
    spread = Counter(word for words in shared.values() for word in words)
    scores = {
        p: sum(weights[w] / spread[w] for w in words - _COMMON) for p, words in shared.items()
    }
    ranked = sorted(filter(scores.get, scores), key=lambda path: -scores[path]) or list(shared)
    return ranked[:1] if ranked[1:] and scores[ranked[0]] > 1.2 * scores[ranked[1]] else ranked


def _draft_function(job: Job, drafter: Drafter, wanted: _Wanted, path: str) -> Listing:
    codebase, (name, parameters, purpose) = job.codebase, wanted
    # A small model uses whatever it is shown, so it sees only what the task names.
    words = set(re.findall(r"\w+", purpose))
    reply = drafter.code(
        "add-function",
        _FUNCTION_TOKENS,
        advice=advice(drafter.model.skills, job.task.text),
        signatures="\n".join(d.signature for d in listings(codebase, path) if d.name in words),
        signature=name + (parameters or "(...)"),
        purpose=purpose,
    )
    draft = drafted(reply)
    own = next((d for d in listings_in(draft) if d.name == name and d.is_function), None)
    if own is None or draft.tree is None:
        raise Unusable(f"the reply has no function named {name}")
    if parameters and _parameters(own.signature) != _parameters(f"def {name}{parameters}"):
        raise Unusable(f"the signature is not {name}{parameters}")
    text = with_block(read_module(codebase, path).source, own.text)
    after = Source(saved(codebase, path, text, draft.tree.body))
    if not (unit := next((d for d in listings_in(after, path) if d.name == name), None)):
        raise Unusable("the function does not fit into the file")
    return unit


def _submit(job: Job, unit: Listing, draft: Draft) -> TaskResult:
    """Submit the function with its tests. Raises Unusable if any drafted test fails."""
    code, path = {unit.path: unit.source.data}, path_for_tests(job, unit)
    destination = Destination(job.workspace.change.patched(code).head, path, unit)
    kept, faults = draft.sift(job, destination, code)
    failing = [fault for fault in faults if not fault.passes]
    if failing or not kept:
        raise Unusable((failing or faults)[0].text)
    title = f"Add {unit.name}, with {count(len(kept), 'test')}"
    files = code | destination.with_cases(kept, draft.imports)
    job.submit(Patch(title, "model", "feature", files, note=_NOTE))
    return TaskResult("done", f"{unit.name} is in {unit.path}, and passes its tests in {path}")


def _parameters(heading: str) -> list[str]:
    node = ast.parse(f"{heading}: ...").body[0]
    assert isinstance(node, Function)
    return [arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)]
