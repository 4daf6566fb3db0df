"""The rules. Every scan imports the files in this folder, but only the `__init__.py` of a package.

So a package declares its rules there, and loads their detectors once a diff can concern them.
"""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any


def later(name: str, when: Callable[..., object] | None = None) -> Callable[..., Any]:
    """The `module.function` under this folder, which is imported when it is first called.

    If `when` says no to the arguments of a call, nothing is imported and nothing is found.
    """
    module, _, function = f"{__name__}.{name}".rpartition(".")

    def call(*arguments: object) -> Iterable[object]:
        is_wanted = when is None or when(*arguments)
        return getattr(import_module(module), function)(*arguments) if is_wanted else ()

    return call
