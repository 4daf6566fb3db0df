"""Give drafted tests one form: arrange, act, assert, under the name `test_<unit>_<result>`."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from vibebot.scan.index.nodes import last_name

_MAX_NAME = 72
_RESULT = "result"
_COMPARISONS = {
    ast.Eq: "assertEqual",
    ast.NotEq: "assertNotEqual",
    ast.Is: "assertIs",
    ast.IsNot: "assertIsNot",
    ast.In: "assertIn",
    ast.NotIn: "assertNotIn",
    ast.Lt: "assertLess",
    ast.LtE: "assertLessEqual",
    ast.Gt: "assertGreater",
    ast.GtE: "assertGreaterEqual",
}


@dataclass(frozen=True)
class DraftedTest:
    """One test. Its `steps` are arrange, act and assert, of which only the act is never empty."""

    name: str
    fixtures: tuple[str, ...]
    steps: tuple[tuple[ast.stmt, ...], ...]

    def text(self, as_method: bool) -> str:
        write = _for_unittest if as_method else ast.unparse
        paragraphs = ("\n".join(map(write, step)) for step in self.steps if step)
        body = "\n".join(f"    {line}".rstrip() for line in "\n\n".join(paragraphs).split("\n"))
        return f"def {self.name}({', '.join(['self'] * as_method + [*self.fixtures])}):\n{body}"

    @property
    def code(self) -> str:
        """The test's body, by which two tests that differ only in name are found equal."""
        return "\n".join(ast.unparse(node) for step in self.steps for node in step)


def cases(draft: ast.Module, unit: str) -> Iterator[DraftedTest]:
    """The plain tests of `unit` in a draft. A decorator could skip a test, or multiply it."""
    for node in ast.walk(draft):
        if (
            isinstance(node, ast.FunctionDef)
            and node.name[:4] == "test"
            and not node.decorator_list
        ):
            fixtures = tuple(arg.arg for arg in node.args.args if arg.arg != "self")
            bodies = _apart(node.body[ast.get_docstring(node) is not None :], unit)
            for body in bodies:
                name = _name(node.name if len(bodies) == 1 else "", unit, body)
                yield DraftedTest(name, fixtures, _steps(body, unit))


def _apart(body: list[ast.stmt], unit: str) -> list[list[ast.stmt]]:
    """Split a run of asserts into one test body each, so that a wrong one costs no other."""
    acts = [n for n, node in enumerate(body) if _calls(node, unit)]
    if acts and all(isinstance(node, ast.Assert | ast.With) for node in body[acts[0] :]):
        ends = [*acts[1:], len(body)]
        return [[*body[: acts[0]], *body[a:b]] for a, b in zip(acts, ends, strict=True)]
    return [body] if acts else []


def _steps(body: list[ast.stmt], unit: str) -> tuple[tuple[ast.stmt, ...], ...]:
    at = next(n for n, node in enumerate(body) if _calls(node, unit))
    arrange, act, checks = body[:at], body[at], body[at + 1 :]
    free = not any(getattr(node, "id", "") == _RESULT for part in body for node in ast.walk(part))
    if isinstance(act, ast.Assert) and free:
        call = ast.unparse(_calls(act, unit)[0])
        check = ast.unparse(act.test).replace(call, _RESULT, 1)
        act, first = ast.parse(f"{_RESULT} = {call}\nassert {check}").body
        checks = [first, *checks]
    return tuple(arrange), (act,), tuple(checks)


def _calls(node: ast.stmt, unit: str) -> list[ast.Call]:
    return [
        call
        for call in ast.walk(node)
        if isinstance(call, ast.Call) and last_name(call.func) == unit
    ]


def _name(drafted: str, unit: str, body: list[ast.stmt]) -> str:
    stem = unit.strip("_").lower()
    result = re.sub(rf"^test_*({re.escape(stem)})?", "", drafted.lower())
    if not re.search("[a-z]{2}", result):
        result = _expectation(body)
    words = re.findall(r"[a-z\d]+", result.lower().replace("-", " minus "))
    return "_".join(["test", stem, *words])[:_MAX_NAME].rstrip("_")


def _expectation(body: list[ast.stmt]) -> str:
    match body[-1]:
        case ast.With([ast.withitem(ast.Call(args=[error, *_]))]):
            return f"raises {re.sub('(?=[A-Z])', ' ', last_name(error))}"
        case ast.Assert(ast.Compare(ops=[ast.Eq() | ast.Is()], comparators=[value])):
            text = ast.unparse(value)
            return f"returns {text if any(map(str.isalnum, text)) else 'empty'}"
    return "result"


def _for_unittest(node: ast.stmt) -> str:
    """A statement of pytest's style, which the model always writes, in unittest's."""
    if not isinstance(node, ast.Assert):
        text = re.sub(
            r"pytest\.raises\((\w+), match=", r"self.assertRaisesRegex(\1, ", ast.unparse(node)
        )
        return text.replace("pytest.raises(", "self.assertRaises(")
    match node.test:
        case ast.Compare(left, [ast.Eq()], [ast.Call(args=[value]) as near]) if (
            last_name(near) == "approx"
        ):
            method, values = "assertAlmostEqual", [left, value]
        case ast.Compare(left, [operator], [right]):
            method, values = _COMPARISONS[type(operator)], [left, right]
        case ast.UnaryOp(ast.Not(), value):
            method, values = "assertFalse", [value]
        case value:
            method, values = "assertTrue", [value]
    return f"self.{method}({', '.join(map(ast.unparse, values))})"
