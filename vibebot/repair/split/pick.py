"""The model's whole part in a split: it picks one of our groups, and names the new module."""

from collections.abc import Sequence
from typing import NamedTuple

from vibebot.model.client import Model
from vibebot.model.forms import json_form, json_object
from vibebot.model.messages import Message, ModelError
from vibebot.repair.split.groups import Group

_NAMES_SHOWN = 12


class Pick(NamedTuple):
    group: Group
    name: str


def ask_model(model: Model, path: str, groups: Sequence[Group]) -> Pick | None:
    """The model's choice of group and name. None if it gives none; the split goes on without."""
    numbered = dict(enumerate(groups, start=1))
    listing = "\n".join(f"{n}. {group.summary(_NAMES_SHOWN)}" for n, group in numbered.items())
    schema = json_form(
        group={"type": "integer", "enum": list(numbered)},
        module={"type": "string", "pattern": "^[a-z][a-z_]{2,23}$"},
    )
    prompt = Message("user", model.skills.render("split", path=path, groups=listing))
    try:
        reply = json_object(model.chat([prompt], purpose="split", schema=schema, max_tokens=60))
    except ModelError:
        return None
    match reply:
        case {"group": int(number), "module": str(name)} if number in numbered:
            return Pick(numbered[number], name.removesuffix(".py"))
    model.verdict("not a pick of one of the groups")
    return None
