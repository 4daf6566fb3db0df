import pytest

from vibebot.assistant.tasks.route import route
from vibebot.errors import CannotRun

PHRASINGS = {
    "fix": [
        "find a real NameError in src/orders.py and fix it",
        "Fix src/orders.py",
        "can you please fix the bug in orders.py?",
        "in src/orders.py, fix the typo",
        "there is a NameError in src/orders.py",
        "src/orders.py crashes",
        "check src/orders.py and fix what you find",
        "any bugs in src/orders.py? fix them",
        "make the tests pass",
        "test_total fails",
        "fix src/orders.py but don't change the tests",
        "fix src/review.py",
        "fix the 2 issues in src/orders.py",
    ],
    "review": [
        "review src/orders.py for bugs",
        "Could you check src/orders.py?",
        "find bugs in src/orders.py",
        "are there any errors in src/orders.py?",
        "is there anything wrong with src/orders.py",
        "what\u2019s wrong with src/orders.py?",
        "do a code review of src/",
        "look over src/fix.py",
        "find the NameError in src/orders.py but don't fix it",
        "fix src/orders.py, without changing anything",
    ],
    "split": [
        "split src/orders.py",
        "break up src/orders.py",
        "please break src/orders.py into smaller modules",
    ],
    "tests": [
        "write tests for apply_discount",
        "add a unit test for `apply_discount`",
        "write the missing test",
        "test apply_discount",
        "cover apply_discount with tests",
        "I need tests for the rename function",
        "apply_discount has no tests",
        "generate pytest tests for src/split.py",
    ],
    "add": [
        "add a function total_lines(prices) that counts the prices, and a test",
        "write a small helper called slug that lowers a title",
        "implement median(values) and write tests for it",
        "create a function words(text) to trim and split a text",
        "I need a function fix_case(name) that tests for capitals",
    ],
    "question": [
        "what does apply_discount return?",
        "how do I rename calc?",
        "why does total fail on an empty list",
        "explain Cart.total",
        "who calls calc",
        "should I merge pull request 12?",
        "does total change its argument?",
        "apply_discount rounds, right?",
        "write tests for total, but do not edit anything",
    ],
    "issue": ["fix issue 12", "Resolve #12.", "work on issue #12 in src/util.py"],
    "open": ["open a pull request", "create a PR for this branch, please"],
    "merge": ["merge pull request 12", "Merge PR #12."],
    "package": ["new package billing", "create a package called `billing` in src, with a test"],
    "tidy": ["clean this up", "Tidy up", "make it better", "refactor src/orders.py", "improve it."],
    "edit": [
        "make apply_discount raise ValueError for a negative total",
        "make function total round to cents",
        "fix total so that it rounds to cents",
        "total should round to cents",
        "add a currency parameter to total",
    ],
}


@pytest.mark.parametrize(
    ("text", "kind"), [(text, kind) for kind, texts in PHRASINGS.items() for text in texts]
)
def test_a_phrasing_finds_its_kind(text, kind):
    assert route(text).kind == kind


@pytest.mark.parametrize(
    "text",
    [
        "rename calc to multiply in src/util.py",
        "Rename the function `calc()` in src/util.py to `multiply()`.",
        "in src/util.py rename calc as multiply",
        "can you rename 'calc' to 'multiply' everywhere, please?",
        "rename calc -> multiply",
        "rename calc to multiply and update all its callers and tests",
        "rename calc to multiply and fix the imports",
        "change the name of calc to multiply",
        "calc should be called multiply",
        'rename calc to multiply in "my src/util.py"',
    ],
)
def test_a_rename_yields_both_names(text):
    task = route(text)
    assert (task.kind, task.old, task.new) == ("rename", "calc", "multiply")


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("", "cannot tell"),
        ("deploy to production", "cannot tell"),
        ("rename that", "one old name and one new"),
        ("rename it to multiply", "one old name and one new"),
        ("rename a to b and c to d", "one old name and one new"),
        ("rename src/util.py to src/helpers.py", "git mv"),
        ("rename calc to multiply and write tests for it", "two tasks"),
        ("fix src/orders.py, then split it", "two tasks"),
        ("add a docstring to total", "changes no behaviour"),
        ("merge pull request 12 once Ann approves", "say exactly"),
        ("merge PRs 12 and 13", "say exactly"),
        ("open a draft pull request", "say exactly"),
        ("open a pull request but don't push", "say exactly"),
        ("don't merge pull request 12", "cannot tell"),
        ("fix issues 12 and 13", "one issue at a time"),
        ("fix issue 12 and open a pull request", "two tasks"),
        ("review pull request 12", "check the pull request out"),
        ("new package", "say exactly"),
        ("speed up total", "changes no behaviour"),
        ("fix " * 1000, "longer than"),
    ],
)
def test_a_refusal_gives_the_remedy(text, remedy):
    with pytest.raises(CannotRun, match=remedy):
        route(text)
