"""pydantic: whether each model can be built. It puts that off while a field's type is unknown."""

import sys
from collections.abc import Iterator

from ..loads import Flaw
from ..session import Session


def owns(path: str, text: str) -> bool:
    return "pydantic" in text or "sqlmodel" in text


def check(session: Session) -> Iterator[Flaw]:
    base = getattr(sys.modules.get("pydantic.main"), "BaseModel", None)
    for model in session.instances(type(base)) if hasattr(base, "model_rebuild") else ():
        if session.path(model) not in session.modules:
            continue
        try:
            model.model_rebuild(_parent_namespace_depth=0)
        except NameError as error:
            yield from _undefined(session, model, str(error.name))
        except TypeError as error:
            message = f"pydantic cannot build `{model.__name__}`: {session.describe(error)}"
            yield Flaw(session.place(model), model.__name__, message)


def _undefined(session: Session, model: type, name: str) -> Iterator[Flaw]:
    """A flaw for a field's unknown type, unless other code may rebuild the model later."""
    is_own, finishing = session.mentions(f"class {name}"), session.mentions("model_rebuild(")
    if not ((is_own and finishing) or session.mentions(f"{model.__name__}.model_rebuild(")):
        written = vars(model).get("__annotations__", {})
        place = session.place(model, *(field for field in written if name in str(written[field])))
        message = f"pydantic cannot build `{model.__name__}`: `{name}` is not defined."
        yield Flaw(place, f"{model.__name__}.{name}", message, not (is_own or finishing))
