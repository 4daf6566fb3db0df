"""Put code into a prompt, and take it out of a reply."""

import re

# A closing fence and the start of an explanation, which would cost seconds. A fence alone will not
# do, as it may be an opening one.
END_OF_CODE = ("```\n\n", "```\nThis ", "```\nThe ", "```\nIn ")

# A reply that starts with this has no room for an explanation before the code.
START_OF_CODE = "```python\n"

_THOUGHTS = re.compile(r"\A.*</think>", re.DOTALL)
# A fence closes at its own indentation, so that one inside a docstring does not end the block.
_BLOCK = re.compile(
    r"^( *+)[^`\n]*?(`{3,}|~{3,})[\w+ -]*\n(.*?)(?:^\1 ?\2|\2\s*\Z|\Z)", re.M | re.S
)


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}python\n{code.rstrip()}\n{fence}"


def with_fences(reply: str) -> str:
    """Put back the opening that the model was given, and the end that a stop sequence took.

    A server that ignores the opening, or repeats it, sends a reply with an opening of its own.
    """
    before, _, after = reply.partition("```")
    if re.match(r"\s*(@|#|(async +)?def |import |from )", before) and not after[:1].isalpha():
        reply = START_OF_CODE + reply
    closing = "```" if reply.endswith("\n") else "\n```"
    return reply + closing * (reply.count("```") % 2)


def code_blocks(reply: str) -> list[str]:
    """What is in each fence, closed or not; or the whole reply, if it has none."""
    reply = _THOUGHTS.sub("", reply).replace("\r\n", "\n")
    return [match[3] for match in _BLOCK.finditer(reply)] or [reply]
