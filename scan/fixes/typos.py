"""The names that a misspelling may have meant."""

import re
from collections.abc import Iterable

from vibebot.scan.fixes.fix import Fix, typo_title
from vibebot.scan.source.edits import Edit

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_ASYNC_TWINS = ("close", "create", "delete", "get", "iter", "next", "read", "run", "save", "sync")


def near_names(wrong: str, names: Iterable[str]) -> list[str]:
    """The nearest of `names`. A lone one is left out unless the difference looks like a slip."""
    limit = 0 if len(wrong) < 3 else 1 if len(wrong) < 6 else 2
    plain = {name: _plain(name) for name in sorted(names) if name != wrong}
    for slips in range(limit + 1):
        if near := [name for name in plain if _within(_plain(wrong), plain[name], slips)]:
            # `_totl` is nearer to `_total` than to `total`.
            near = [name for name in near if _within(wrong, name, slips)] or near
            return near if len(near) > 1 or not slips or _is_slip(wrong, near[0]) else []
    return []


def correction(wrong: str, right: str, edits: Iterable[Edit]) -> Fix:
    """The fix for a typo. For another form of the same word it is a hint, with no edits."""
    pairs = zip(_words(wrong), _words(right), strict=False)
    is_guess = any(_is_another_form(*pair) for pair in pairs)
    return Fix(typo_title(wrong, right), right, () if is_guess else tuple(edits))


def is_mistyped(wrong: str, right: str) -> bool:
    """Whether the right keys were pressed, but out of turn or twice, as in `pritn` and `lenn`."""
    return set(wrong) == set(right)


def may_be_another_word(wrong: str, right: str) -> bool:
    """Whether two near names may both be meant: `note` and `node`, `tree` and `TREES`."""
    if _plain(wrong) == _plain(right) or is_mistyped(wrong, right):
        return False
    cases = {(name.isupper(), name.lstrip("_")[:1].isupper()) for name in (wrong, right)}
    return len(cases) > 1 or len(wrong) == len(right) < 5


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _within(a: str, b: str, slips: int) -> bool:
    """Whether so many slips turn `a` into `b`: a letter added, lost, replaced or swapped."""
    if not slips or abs(len(a) - len(b)) > slips:
        return a == b
    same = next((n for n in range(len(a)) if a[n] != b[n : n + 1]), len(a))
    a, b = a[same:], b[same:]
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    rests += [(a[2:], b[2:])] if a[:2] == b[1::-1] else []
    return any(_within(*rest, slips - 1) for rest in rests)


def _is_slip(wrong: str, right: str) -> bool:
    """Whether two names differ by accident, unlike `min_x` and `max_x`, or `row1` and `row2`."""
    a, b = _words(wrong), _words(right)
    if len(a) != len(b):
        return False
    for was, meant in zip(a, b, strict=True):
        # Two slips turn one short word into another, unless they only leave letters out.
        long = was[0] == meant[0] and len(meant) > 7 and len(was) != len(meant) - 1
        other_start = len(was) == len(meant) < 5 and was[1:] == meant[1:]
        slip = len(meant) > 2 and not other_start and _within(was, meant, 1 + long)
        if was != meant and (was.isdigit() or not slip):
            return False
    return True


def _is_another_form(a: str, b: str) -> bool:
    """Whether these are forms of one word: `user` and `users`, `close` and `aclose`."""
    short, long = sorted((a, b), key=len)
    forms = [f"{short}es", f"{short.removesuffix('y')}ies", f"{short}ed", f"{short}er"]
    forms += [f"{short}s"] * (short[-1] != "s") + [f"{short}d", f"{short}r"] * (short[-1] == "e")
    forms += [f"a{short}"] * (short in _ASYNC_TWINS)
    return long in forms
