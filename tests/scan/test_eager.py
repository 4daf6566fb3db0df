import pytest

from tests.helpers import change
from vibebot.scan.index.load_time_imports import eager_imports

CASES = {
    "top level": ("import b", True),
    "after another import": ("import os; import b", True),
    "try": ("try:\n    import b\nexcept ImportError:\n    pass", True),
    "class body": ("class A:\n\timport b", True),
    "long condition": ("if (\n    x\n):\n    import b", True),
    "else of type checking": ("if TYPE_CHECKING:\n    pass\nelse:\n    import b", True),
    "not type checking": ("if not TYPE_CHECKING:\n    import b", True),
    "function": ("def f(\n    x,\n) -> None:\n# why\n    if x:\n        import b", False),
    "one-line function": ("def f(): import b", False),
    "method": ("class A:\n    async def f(self):\n        import b", False),
    "after flush-left text": ('def f():\n    x = """\ntext\n"""\n    import b', False),
    "type checking": ("if t.TYPE_CHECKING:\n    import b", False),
    "main guard": ("if __name__ == '__main__':\n    import b", False),
    "lazy": ("lazy import b", False),
}


@pytest.mark.parametrize(("text", "eager"), CASES.values(), ids=CASES)
def test_import_runs_at_load(text, eager):
    found = eager_imports(change({}, {"a.py": text}).head, "a.py")
    assert ("b" in [each.module for each in found]) == eager
