"""Run the examples in a task, such as "so that half(8) is 4": checks that no model wrote."""

import ast
import re
from collections.abc import Iterator, Mapping

from vibebot.assistant.drafting.destination import Destination, file_for_tests
from vibebot.assistant.drafting.drafted_tests import cases
from vibebot.repair.llm.region import Unusable
from vibebot.scan.index.listings import find_listings
from vibebot.workspace import Workspace

_EXAMPLE = re.compile(
    r"(?<![\w.])(?P<name>\w+)\((?P<arguments>[^()\n]*)\)`? (?P<should>should |must )?"
    r"(?:raises? (?:an? )?`?(?P<error>\w+Error)\b|(?:be|is|returns?|gives?|==) `?(?P<value>.+?)"
    r"(?=`|[.,;]?$|[.;] |,? (?:and|but|not|instead)\b))",
    re.MULTILINE,
)
# Without one of these, or a "should", the sentence may well tell of the fault.
_WISH = re.compile(r"(?:so that|^make)\b(?:(?![.;]\s).)*\Z", re.IGNORECASE)


def check_examples(workspace: Workspace, text: str, files: Mapping[str, bytes]) -> None:
    """Raises Unusable unless each example in `text` holds with `files` laid over the project."""
    head, patched = workspace.change.head, workspace.change.patched(files).head
    for name, example, check in _examples(text):
        units = [each for each in find_listings(patched, [name], patched.modules) if not each.owner]
        if len(units) == 1:
            destination = Destination(patched, file_for_tests(patched, units[0].path, name), *units)
            case = destination.named(next(cases(ast.parse(f"def test():\n {check}"), name)), ())
            with_test = {**files, **destination.with_cases([case], ())}
            trial = workspace.open_runner().trial(head, with_test, [destination.id(case)])
            if not trial.passed:
                why = trial.failures[0].summary if trial.failures else "it did not run"
                raise Unusable(f'the example "{example}" does not hold: {why}')


def _examples(text: str) -> Iterator[tuple[str, str, str]]:
    """Only literals count: the text may be a stranger's, and none of it is run as code."""
    for found in _EXAMPLE.finditer(text):
        call, value = f"{found['name']}({found['arguments']})", found["value"]
        try:
            node = ast.parse(call, mode="eval").body
            if not isinstance(node, ast.Call):
                continue
            for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
                ast.literal_eval(argument)
            wanted = ast.literal_eval(value or "None")
        except (SyntaxError, ValueError, TypeError):
            continue
        near = f"pytest.approx({wanted})" if isinstance(wanted, float) else repr(wanted)
        raises = f"with pytest.raises({found['error']}): {call}"
        if found["should"] or _WISH.search(text[: found.start()]):
            yield found["name"], found[0], f"assert {call} == {near}" if value else raises
