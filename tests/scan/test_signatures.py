"""Our matching of arguments to parameters, against Python's own."""

import ast
import itertools
from textwrap import dedent

import pytest

from tests.helpers import change
from vibebot.scan.index.signatures import call_problem, initializer, is_widened, kept
from vibebot.scan.index.symbols import Symbol

SIGNATURES = [
    "",
    "a",
    "a, b",
    "b, a",
    "a, b=0",
    "a=0, b=0",
    "a, /, b",
    "a, *, b",
    "a, *, b=0",
    "a, *rest",
    "a, **options",
    "a, b=0, *rest, c=0, **options",
]
CALLS = [
    ", ".join([*"123"[:count], *(f"{name}={name!r}" for name in names)])
    for count in range(4)
    for size in range(3)
    for names in itertools.combinations("abc", size)
]


def node(text):
    return ast.parse(text).body[0]


def received(signature, arguments):
    """What each parameter gets, or None if Python refuses the call."""
    try:
        return eval(f"(lambda {signature}: locals())({arguments})")
    except TypeError:
        return None


@pytest.mark.parametrize("signature", [*SIGNATURES, "a, /, **options"])
def test_a_call_has_a_problem_exactly_when_python_refuses_it(signature):
    function = node(f"def f({signature}): ...")
    for arguments in CALLS:
        problem = call_problem(function, node(f"f({arguments})").value, False)
        assert bool(problem) == (received(signature, arguments) is None), arguments


@pytest.mark.parametrize("old", SIGNATURES)
def test_a_widened_function_gives_each_old_call_the_same_values(old):
    for new in SIGNATURES:
        if is_widened(node(f"def f({old}): ..."), node(f"def f({new}): ...")):
            for arguments in CALLS:
                was, now = received(old, arguments), received(new, arguments)
                if was is not None:
                    assert now is not None, (new, arguments)
                    assert all(now[name] == was[name] for name in {*"ab"} & {*was} & {*now})


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ("f(*values)", ""),
        ("f(**options)", ""),
        ("f(1, 2, *values)", "is given too many positional arguments"),
        ("f(*values, c=1)", "has no parameter `c`"),
        ("f(1, a=1)", "is given `a` twice"),
        ("f()", "is called without `a`"),
    ],
)
def test_what_is_said_of_a_call_to_a_method(call, problem):
    assert call_problem(node("def f(self, a): ..."), node(call).value, True) == problem


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("@dataclass\nclass A:\n a: int\n b: int = 1\n c: ClassVar[int] = 2", "self, a, b=1"),
        ("class A(NamedTuple):\n a: int", "self, a"),
        ("@dataclass\nclass A(Base):\n a: int", None),
        ("@dataclass(kw_only=True)\nclass A:\n a: int", None),
        ("@dataclass\nclass A:\n a: int = field(init=False)", None),
        ("@dataclass\nclass A:\n a: int\n def __init__(self): ...", None),
    ],
)
def test_the_constructor_that_python_writes(text, parameters):
    written = initializer(node(text))
    assert (written and ast.unparse(written.args)) == parameters


WRAPPER = """
def mark(function):
    {}def wrapper(*args, **kwargs):
        {}
    return wrapper
"""
CALL = "function(*args, **kwargs)"


@pytest.mark.parametrize(
    ("decorator", "keeps"),
    [
        ("def mark(function):\n    return function", "arguments result"),
        (WRAPPER.format("", f"return {CALL}"), "arguments result"),
        (WRAPPER.format("", f"print(kwargs); return {CALL}"), "arguments result"),
        (WRAPPER.format("", f"return str({CALL})"), "arguments"),
        (WRAPPER.format("", CALL), "arguments"),
        (WRAPPER.format("async ", f"return {CALL}"), "arguments"),
        (WRAPPER.format("", f"kwargs['db'] = 1; return {CALL}"), ""),
        (WRAPPER.format("", f"kwargs.pop('db'); return {CALL}"), ""),
        (WRAPPER.format("", f"args += (1,); return {CALL}"), ""),
        (WRAPPER.format("", "return function(1, *args, **kwargs)"), ""),
        ("def mark(function):\n    function = partial(function, 1)\n    return function", ""),
        ("from celery import shared_task as mark", ""),
    ],
)
def test_what_a_decorator_leaves_as_it_was(decorator, keeps):
    project = change({}, {"a.py": f"{dedent(decorator)}\n@mark\ndef f(): ..."}).head
    found = kept(project, "a.py", Symbol("a.py", "f").node(project))
    assert [name for name, is_kept in found._asdict().items() if is_kept] == keeps.split()
