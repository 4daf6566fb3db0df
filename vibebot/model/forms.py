"""Ask a model for one JSON object, and find it in the reply."""

import json

TEXT = {"type": "string"}


def json_form(*required: str, **fields: object) -> dict[str, object]:
    """The schema of an object with these fields. All are required, unless some are named."""
    form = {"type": "object", "properties": fields, "required": list(required or fields)}
    return {**form, "additionalProperties": False}


def json_object(reply: str) -> object:
    """None if the reply holds none."""
    try:
        return json.loads(reply[reply.find("{") : reply.rfind("}") + 1])
    except (ValueError, RecursionError):
        return None
