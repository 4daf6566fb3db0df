"""Put one expression in the place of another, with just the brackets that it needs."""

from vibebot.scan.source.syntax import meaning


def with_expression(text: str, start: int, end: int, code: str) -> str:
    before, after = text[:start], text[end:]
    bracketed = f"{before}({code}){after}"
    plainer = [before + code + after]
    if before[-1:] + after[:1] == "()":
        plainer.insert(0, before[:-1] + " " * before[-2:-1].isalnum() + code + after[1:])
    wanted = meaning(bracketed)
    return next((each for each in plainer if meaning(each) == wanted), bracketed)
