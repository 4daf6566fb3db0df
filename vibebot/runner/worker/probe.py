"""Answer a scan's questions by importing modules and looking at them. Nothing is called.

`scan/question.py` describes a question. An answer is a verdict and the names that were on offer:
"yes", "no", "maybe" where a catch-all could accept anything, or "unknown".
"""

import builtins
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

Answer = tuple[str, list[str]]
UNKNOWN: Answer = ("unknown", [])
# Modules of the standard library that do something when they are imported.
_PROGRAMS = {"__main__", "antigravity", "idlelib", "test", "this", "turtledemo"}


def run(questions: Sequence[dict[str, Any]]) -> list[Answer]:
    """Answer each question. This runs in the sandbox, inside the copy of the project."""
    for question in questions:
        if question["on"] == "submodule" and question["imports"][-1] != "importlib":
            _unload(question["imports"][-1])
    if os.environ.get("DJANGO_SETTINGS_MODULE") and any(q["folder"] is not None for q in questions):
        with suppress(Exception):  # Models cannot be imported, and lack their relations, before.
            import_module("django").setup()
    for question in questions:
        if question["folder"] is not None and question["folder"] not in sys.path:
            sys.path.append(question["folder"])
    return [answer(question) for question in questions]


def answer(question: dict[str, Any]) -> Answer:
    imports, names = question["imports"], question["names"]
    if question["folder"] is None and _PROGRAMS & {*".".join([*imports, *names[:-1]]).split(".")}:
        return UNKNOWN
    try:
        modules = [import_module(name) for name in imports]
        if question["on"] == "kind":
            owners = _classes_called(names[0], imports)
        else:
            owners = [_follow(modules[-1], names[:-1])]
        answers = [_ask(owner, names[-1], question) for owner in owners]
    except (AttributeError, ImportError) as error:  # The module may trip over this very name.
        return ("no", []) if f"'{names[-1]}'" in str(error) else UNKNOWN
    except (Exception, SystemExit):
        return UNKNOWN
    kindest = ("yes", "maybe", "unknown", "no")
    return min(answers, key=lambda found: kindest.index(found[0]), default=UNKNOWN)


def _unload(package: str) -> None:
    """Forget a package and its users, so that what start-up loaded is not the project's doing."""
    gone = {name for name in sys.modules if f"{name}.".startswith(f"{package}.")}
    while gone:
        for name in gone:
            del sys.modules[name]
        others = [name for name in sys.modules if not name.startswith(("_", "importlib"))]
        gone = {name for name in others if gone.intersection(_uses(sys.modules[name]))}


def _uses(module: object) -> Iterator[str]:
    """The modules that it has imported, or has imported a function or a class from."""
    for value in vars(module).values() if type(module) is ModuleType else ():
        if type(value) in (ModuleType, FunctionType, type):
            yield value.__name__ if type(value) is ModuleType else value.__module__


def _follow(found: Any, names: Sequence[str]) -> Any:
    for name in names:
        is_submodule = hasattr(found, "__path__") and not hasattr(found, name)
        found = import_module(f"{found.__name__}.{name}") if is_submodule else getattr(found, name)
    return found


def _classes_called(name: str, imports: Sequence[str]) -> list[type]:
    """The loaded classes of this name and their subclasses; standard ones for its imports."""
    standard = getattr(sys, "stdlib_module_names", ())
    tops = {"builtins", *(module.partition(".")[0] for module in imports)}
    only = tops if tops <= set(standard) else None
    if isinstance(getattr(builtins, name, None), type):
        return [getattr(builtins, name)]
    named = (cls for cls in _with_subclasses(object) if cls.__name__ == name)
    family = (kin for cls in named for kin in _with_subclasses(cls))
    return [
        c for c in family if not only or str(c.__module__).partition(".")[0].lstrip("_") in only
    ]


def _with_subclasses(cls: type) -> list[type]:
    found, seen = [cls], {id(cls)}
    for parent in found:
        heirs: list[type] = type.__subclasses__(parent)
        new = [heir for heir in heirs if id(heir) not in seen]
        seen.update(map(id, new))
        found += new
    return found


def _ask(owner: Any, name: str, question: dict[str, Any]) -> Answer:
    on_instance = question["on"] in ("instance", "kind")
    if on_instance and not isinstance(owner, type):
        return UNKNOWN
    if question["on"] == "concrete":
        return ("no" if getattr(getattr(owner, name), "__abstractmethods__", ()) else "yes"), []
    if question["arguments"]:
        return _takes(owner, name, on_instance, *question["arguments"])
    offered = {*dir(owner), *(_instance_names(owner) if on_instance else ())}
    if question["on"] == "import" and hasattr(owner, "__path__"):
        offered.update(
            found.name for found in import_module("pkgutil").iter_modules(owner.__path__)
        )
        with suppress(ImportError):  # An import hook can supply what no folder holds.
            if name in offered or import_module("importlib.util").find_spec(
                f"{owner.__name__}.{name}"
            ):
                return "yes", []
    is_registered = question["on"] == "import" and f"{owner.__name__}.{name}" in sys.modules
    if is_registered or (on_instance and name in offered) or hasattr(owner, name):
        return "yes", []
    return ("maybe" if on_instance and _is_open(owner) else "no"), sorted(offered)


def _instance_names(cls: type) -> Iterator[str]:
    """The fields that a class and its bases declare, and what their methods store on `self`."""
    instructions = import_module("dis").get_instructions
    for kin in cls.__mro__:
        with suppress(Exception):
            yield from getattr(kin, "__annotations__", ())
        for member in list(vars(kin).values()):
            method = _unwrapped(member.fset if type(member) is property else member, always=True)
            if type(method) is FunctionType and method.__code__.co_argcount:
                own, steps = method.__code__.co_varnames[0], list(instructions(method))
                for load, store in zip(steps, steps[1:]):
                    loaded = load.argval[-1:] if type(load.argval) is tuple else (load.argval,)
                    if store.opname == "STORE_ATTR" and own in loaded:
                        yield store.argval


def _is_open(cls: type) -> bool:
    """Whether an instance may make up attributes. pydantic's do so only if they allow extras."""
    config = getattr(cls, "model_config", None)
    if isinstance(config, dict) and config.get("extra") == "allow":
        return True
    makers = (kin for kin in cls.__mro__ if "__getattr__" in vars(kin))
    return any(kin.__module__ != "pydantic.main" for kin in makers)


def _takes(owner: Any, name: str, bound: bool, count: int, keywords: Sequence[str]) -> Answer:
    inspect = import_module("inspect")
    callee = getattr(owner, name)
    if bound and not inspect.ismethod(callee):
        count += not isinstance(inspect.getattr_static(owner, name), staticmethod)
    parts = [(callee, count)]
    if isinstance(callee, type):  # Its `__signature__` may promise less than it takes.
        makers = (getattr(callee, maker) for maker in ("__init__", "__new__"))
        parts = [(maker, count + 1) for maker in makers if type(maker) is FunctionType] or parts
    verdict = "yes"
    for function, positional in parts:
        signature = inspect.signature(_unwrapped(function), follow_wrapped=False)
        named = [p.name for p in signature.parameters.values() if "VAR" not in p.kind.name]
        try:
            signature.bind(*range(positional), **dict.fromkeys(keywords))
        except TypeError:
            return "no", named
        if len(named) < len(signature.parameters):
            verdict = "maybe"
    return verdict, named


def _unwrapped(function: Any, always: bool = False) -> Any:
    """A function without the standard library's wrappers, which pass arguments on as given."""
    for _ in range(10):
        is_function = type(function) is FunctionType
        is_standard = "lru_cache" in type(function).__name__ or (
            is_function and function.__globals__.get("__name__") == "contextlib"
        )
        if not ((is_standard or (always and is_function)) and hasattr(function, "__wrapped__")):
            break
        function = function.__wrapped__
    return function
