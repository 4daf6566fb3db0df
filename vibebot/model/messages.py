"""What goes to a model, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Fault = Literal["down", "missing", "refused", "busy", "timeout", "overflow", "cut-off", "bad-reply"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """`opening` is put into the model's mouth: it goes on from there, if the server lets it."""

    messages: Sequence[Message]
    max_tokens: int
    temperature: float
    schema: Mapping[str, object] | None
    stop: Sequence[str]
    timeout: float
    opening: str = ""

    @property
    def conversation(self) -> list[Message]:
        return [*self.messages, *[Message("assistant", self.opening)] * bool(self.opening)]


@dataclass(frozen=True)
class Reply:
    """`finished` is false if the model was stopped before the end of what it had to say.

    `thought` is true if it spent tokens on reasoning, although it was asked not to.
    """

    text: str = ""
    finished: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0
    thought: bool = False


class ModelError(Exception):
    """A call gave nothing to use. The message is one line with the cause and the remedy."""

    def __init__(self, fault: Fault, message: str, status: int = 0) -> None:
        super().__init__(" ".join(message.split()))
        self.fault, self.status = fault, status

    @property
    def fatal(self) -> bool:
        """Whether further calls are pointless."""
        return self.fault not in ("overflow", "cut-off")
