"""Results that are kept on the object that they are about, and so are freed with it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Cache on the first argument, such as a codebase, a source or a node. Pass no keywords."""

    @wraps(function)
    def recall(owner: Any, *arguments: Any) -> T:
        compute: Callable[..., T] = function
        if owner is None:
            return compute(owner, *arguments)
        results: dict[object, T] = vars(owner).setdefault("_remembered", {})
        key = function, id(owner), arguments  # A copy of the owner starts afresh.
        if key not in results:
            results[key] = compute(owner, *arguments)
        return results[key]

    return recall  # type: ignore[return-value]
