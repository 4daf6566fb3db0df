"""Challenge patches that pass the tests, by running them on inputs that the tests do not have.

Each runs beside its rivals, the unpatched code and the base.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from vibebot.gate.patch import Patch
from vibebot.repair.dead_code import newly_dead
from vibebot.repair.defect import Defect
from vibebot.repair.undoing import beside_its_successor, undoing_note
from vibebot.runner.comparison import SECONDS, Compared, compare
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Behaviour, Call
from vibebot.scan.index.listings import listings
from vibebot.scan.index.symbols import Symbol

_MOST_TESTS = 40
# In a call's behaviours, these two follow the patches'.
_UNPATCHED, _BASE = -2, -1
# By whether a patch behaves as the base did, and whether it puts back the base's text.
_UNDOING = {
    (True, True): "This only restores the old behaviour: it undoes part of your change.",
    (True, False): "This only restores the old behaviour.",
    (False, True): "This undoes part of your change.",
}


class Challenge:
    """`passed` is whether the nearest tests pass with the first of `patches`.

    `examples` counts the distinct calls that they make to the patched functions.
    """

    def __init__(
        self, runner: Runner, defect: Defect, patches: Sequence[Patch], seconds: float = SECONDS
    ) -> None:
        self._defect, self._patches = defect, list(patches)
        found = _compare(runner, defect, patches, seconds)
        self.passed, self.examples, self._calls = found.passed, found.examples, found.calls

    @property
    def has_inputs(self) -> bool:
        """False if the patched code is in no function, or cannot be called apart from its test."""
        return bool(self._calls)

    def flaw(self, patch: Patch, puts_back_old_text: bool = False) -> str:
        """Why `patch` is no fix although the tests pass, or ""."""
        if dead := newly_dead(self._defect.change, patch.files):
            return f"it cancels new code: {dead}"
        if old := beside_its_successor(self._defect.change, patch.files):
            return f"it puts `{old}` back beside the new code that replaced it"
        is_guess = patch.source == "search" and not puts_back_old_text
        if is_guess and (name := self._newly_altered(patch)):
            return f"it alters the caller's `{name}`, which no other version does"
        return next((crash for crash, is_sure in self._new_crashes(patch) if is_sure), "")

    def stands_for(self, smaller: Patch, draft: Patch, exactly: bool) -> bool:
        """Whether `smaller` crashes only where `draft` or the unpatched code does.

        To stand for it `exactly`, each of its results must be one of theirs too.
        """
        a, b = self._patches.index(smaller), self._patches.index(draft)
        for call, less, more in self._differing(a, b):
            was = call.behaviours[_UNPATCHED]
            if _fails(less) and more.kind == "returned" and not _fails(was):
                return False
            if exactly and more.kind == "returned" and less != was:
                return False
        return True

    def difference(self, patch: Patch, rival: Patch) -> str:
        """An input that tells the two apart, with what each makes of it. "" if none does.

        That `rival` crashes on an input casts no doubt on `patch`, so it does not count.
        """
        a, b = self._patches.index(patch), self._patches.index(rival)
        for call, first, second in self._differing(a, b):
            if not _fails(second):
                one, other = _contrast(first, second)
                return f"`{call.shown}` {one} with the first and {other} with the second"
        return ""

    def examples_changed(self, patch: Patch) -> int:
        """How many of the tests' calls end otherwise with it; at least the tests that it mends."""
        changed = self._differing(self._patches.index(patch), _UNPATCHED)
        return max(sum(not call.varied for call, _, _ in changed), len(self._defect.failures))

    def restores(self, patch: Patch) -> bool:
        """Whether it behaves as the base did on every input, however it is spelt."""
        own = self._patches.index(patch)
        return self._agree(own, _BASE) and any(self._differing(_UNPATCHED, _BASE))

    def other_way(self, patch: Patch, puts_back_old_text: bool = False) -> str:
        """If `patch` undoes the author's work, say so, and what to do if the change was meant."""
        restores = self.restores(patch)
        if self._defect.finding.rule != "test-failure" or not (restores or puts_back_old_text):
            return ""
        failing = {failure.test for failure in self._defect.failures}
        changed = self._differing(_UNPATCHED, self._patches.index(patch))
        values = (
            "`{}` now {}, where the test expects that it {}".format(
                call.shown, *_contrast(now, was)
            )
            for call, now, was in changed
            if not call.varied and call.test in failing and not _fails(now)
        )
        return undoing_note(
            self._defect, patch, _UNDOING[restores, puts_back_old_text], next(values, "")
        )

    def annotated(self, patch: Patch, puts_back_old_text: bool = False) -> Patch:
        """With all that a reader should know before taking it."""
        crashes = (f"Check that you accept this: {crash}." for crash, _ in self._new_crashes(patch))
        caveats = (self.other_way(patch, puts_back_old_text), next(crashes, ""))
        notes = filter(None, (*caveats, patch.note))
        return replace(patch, note="\n".join(notes), examples=self.examples)

    def _newly_altered(self, patch: Patch) -> str:
        """An argument that a function with a result now changes. `self` is there to be changed."""

        def altered(version: int) -> set[str]:
            seen = filter(None, (call.behaviours[version] for call in self._calls))
            return {name for each in seen for name in each.changed}

        own = self._patches.index(patch)
        results = (call.behaviours[own] for call in self._calls if not call.varied)
        if any(each and each.shown == "None" for each in results):
            return ""
        return min(altered(own) - altered(_UNPATCHED) - altered(_BASE) - {"self"}, default="")

    def _new_crashes(self, patch: Patch) -> Iterator[tuple[str, bool]]:
        """Where no other version crashes or hangs, and whether that is enough to reject it."""
        own = self._patches.index(patch)
        # An input that no version was meant for may break any, so it has to be worse on the whole.
        if self._failures(own) <= self._failures(_UNPATCHED):
            return
        rivals = [n for n in range(len(self._patches)) if n != own and not self._agree(n, own)]
        for call, mine, _ in self._differing(own, _UNPATCHED):
            witnesses = [each for n in (*rivals, _BASE) if (each := call.behaviours[n])]
            others = (call.behaviours[_UNPATCHED], *witnesses)
            if _fails(mine) and all(each and each.kind == "returned" for each in others):
                # A ValueError often means only that the varied text is no number or date.
                is_sure = bool(witnesses) or mine.shown != "ValueError"
                yield f"`{call.shown}` {_told(mine)} with it, and not without", is_sure

    def _differing(self, a: int, b: int) -> Iterator[tuple[Call, Behaviour, Behaviour]]:
        """The tests' own inputs first, then the shortest."""
        for call in sorted(
            self._calls, key=lambda call: (call.varied, call.varied * len(call.shown))
        ):
            first, second = call.behaviours[a], call.behaviours[b]
            if first and second and first != second:
                yield call, first, second

    def _agree(self, a: int, b: int) -> bool:
        is_known = any(call.behaviours[a] and call.behaviours[b] for call in self._calls)
        return is_known and not any(self._differing(a, b))

    def _failures(self, version: int) -> int:
        return sum(_fails(call.behaviours[version]) for call in self._calls if call.varied)


def _compare(runner: Runner, defect: Defect, patches: Sequence[Patch], seconds: float) -> Compared:
    change, head = defect.change, defect.change.head
    paths = {path for patch in patches for path in patch.files}
    if not defect.failures or not all(map(head.is_python, paths)):
        return Compared()
    unpatched = head.snapshot.read(paths)
    old = {path: change.base.source(change.old_path(path) or "") for path in paths}
    base = {path: source.data if source else b"" for path, source in old.items()}
    others = [*(unpatched | dict(patch.files) for patch in patches[1:]), unpatched, base]
    edited = [place for patch in patches for place in _edited(defect, patch.files)]
    functions = {
        Symbol(path, each.name)
        for path, line in edited
        for each in listings(head, path)
        if each.is_function and line in each.lines
    }
    tests = [failure.test for failure in defect.failures]
    for place in edited[:_MOST_TESTS]:
        tests += runner.tests_reaching(head, place, defect.failures[0].path)
    tree = change.patched(patches[0].files).head
    return compare(
        runner, tree, list(dict.fromkeys(tests))[:_MOST_TESTS], functions, others, seconds
    )


def _edited(defect: Defect, files: Mapping[str, bytes]) -> Iterator[tuple[str, int]]:
    """The unpatched lines that `files` replace, or add something next to."""
    edit = defect.edit(files)
    for path in files:
        for hunk in edit.hunks(path):
            yield from ((path, n) for n in hunk.old or (hunk.old.start - 1, hunk.old.start))


def _fails(behaviour: Behaviour | None) -> bool:
    return behaviour is not None and behaviour.kind in ("crashed", "hung")


def _told(behaviour: Behaviour | None) -> str:
    if behaviour is None or behaviour.kind == "hung":
        return "never ends"
    return f"{'gives' if behaviour.kind == 'returned' else 'raises'} {behaviour.shown}"


def _contrast(first: Behaviour, second: Behaviour) -> tuple[str, str]:
    for name in sorted({*first.changed, *second.changed}) if first.shown == second.shown else ():
        one, other = (each.changed.get(name, "it was") for each in (first, second))
        if one != other:
            return f"leaves `{name}` as {one}", f"leaves it as {other}"
    return _told(first), _told(second)
