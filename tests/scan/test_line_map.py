import doctest
import random

from vibebot.scan.source import line_map
from vibebot.scan.source.line_map import LineMap


def test_the_example_in_the_docstring_holds():
    assert doctest.testmod(line_map) == (0, 2)


def test_a_kept_line_maps_to_its_own_text_and_back():
    dice = random.Random(0)
    for _ in range(300):
        old, new = (dice.choices("abcde", k=dice.randrange(12)) for _ in range(2))
        lines = LineMap(old, new)
        for number, text in enumerate(new, 1):
            if (was := lines.old_line(number)) is not None:
                assert old[was - 1] == text
                assert list(lines.new_lines(was)) == [number]
        assert len(new) - len(lines.added) == len(old) - len(lines.removed)


def test_a_long_file_with_scattered_edits_and_a_moved_line_keeps_its_other_lines():
    old = [f"line {n}" for n in range(3000)]
    new = [f"edited {n}" if n % 3 == 0 else line for n, line in enumerate(old)]
    new.append(new.pop(1))
    lines = LineMap(old, new)
    kept = {n: lines.old_line(n) for n in range(1, 3001) if n not in lines.added}
    assert len(kept) == 1999
    assert all(new[n - 1] == old[was - 1] for n, was in kept.items())
