"""pydantic: whether each model can be built. It puts that off while a field's type is unknown."""

import re
import sys
from collections.abc import Iterator

from ..loads import Problem
from ..session import Session


def owns(path: str, text: str) -> bool:
    return "pydantic" in text or "sqlmodel" in text


def check(session: Session) -> Iterator[Problem]:
    base = getattr(sys.modules.get("pydantic.main"), "BaseModel", None)
    for model in session.instances(type(base)) if hasattr(base, "model_rebuild") else ():
        if session.path(model) not in session.modules:
            continue
        try:
            model.model_rebuild(_parent_namespace_depth=0)
        except NameError as error:
            name = str(error.name)
            # Models that refer to each other are finished by a third module, or by their user.
            is_own = bool(session.mentions(f"class {name}"))
            rebuilding = map(session.text, session.mentions("model_rebuild("))
            if not any(
                is_own or re.search(rf"\b{model.__name__}\.model_reb", t) for t in rebuilding
            ):
                written = vars(model).get("__annotations__", {})
                fields = (field for field in written if name in str(written[field]))
                message = f"pydantic cannot build `{model.__name__}`: `{name}` is not defined."
                place = session.place(model, *fields)
                yield Problem(place, f"{model.__name__}.{name}", message, not is_own)
