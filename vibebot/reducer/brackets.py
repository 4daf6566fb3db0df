"""Put one expression in the place of another, with just the brackets that it needs."""

from vibebot.reducer import Undo
from vibebot.scan.source.syntax import meaning


def expression_at(text: str, start: int, end: int, code: str) -> Undo:
    bracketed, plainer = Undo(start, end, f"({code})"), [Undo(start, end, code)]
    if text[start - 1 : start] + text[end : end + 1] == "()":
        plainer.insert(0, Undo(start - 1, end + 1, " " * text[: start - 1][-1:].isalnum() + code))
    wanted = meaning(bracketed.applied(text))
    return next((each for each in plainer if meaning(each.applied(text)) == wanted), bracketed)


def with_expression(text: str, start: int, end: int, code: str) -> str:
    return expression_at(text, start, end, code).applied(text)
