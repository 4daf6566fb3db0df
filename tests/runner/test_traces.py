"""The cache of traces and migrated databases, and the order that it gives a scout."""

import os
from pathlib import Path

import pytest

from tests.gate.samples import case
from vibebot.runner import traces
from vibebot.runner.scout import Forecast
from vibebot.runner.worker.scouting import Scout
from vibebot.runner.worker.wire import Plan, Result

pytestmark = pytest.mark.smoke


def passed(test, *places, seconds=0):
    return Result(test, "passed", footprint="\n".join([".", *places]), seconds=seconds)


def kept():
    return sorted(Path(os.environ["VIBEBOT_CACHE"], "tests").iterdir())


def test_cases_add_up_to_their_function_and_the_quickest_comes_first(tmp_path):
    results = [
        passed("t.py::slow[1]", "m.py::f", seconds=2),
        passed("t.py::slow[2]", "m.py::g", seconds=2),
        passed("t.py::quick", "m.py::f", seconds=3),
    ]
    traces.load(tmp_path).save(tmp_path, results)
    known = traces.load(tmp_path)
    assert known.touching(["m.py::f"]) == ["t.py::quick", "t.py::slow"]
    assert known.touching(["m.py::g"]) == ["t.py::slow"]
    assert known.touching(["m.py::new"]) == []


def test_a_failed_run_does_not_shorten_a_trace(tmp_path):
    known = traces.load(tmp_path)
    known.save(tmp_path, [passed("t.py::a", "m.py::f")])
    known.save(tmp_path, [Result("t.py::a", "failed", footprint=".")])
    assert traces.load(tmp_path).touching(["m.py::f"]) == ["t.py::a"]


def test_an_old_failure_is_forgotten_once_it_passes(tmp_path):
    traces.load(tmp_path).save(tmp_path, [], {"t.py::a": "KeyError", "t.py::b": "KeyError"})
    traces.load(tmp_path).save(tmp_path, [passed("t.py::a")])
    assert traces.load(tmp_path).failing == {"t.py::b": "KeyError"}


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-3], lambda data: b"", lambda data: data[:9] + b"junk" + data[13:]],
    ids=["cut short", "empty", "overwritten"],
)
def test_a_damaged_cache_counts_as_none(tmp_path, damage):
    traces.load(tmp_path).save(tmp_path, [passed("t.py::a", "m.py::f")])
    file = kept()[0] / "traces"
    file.write_bytes(damage(file.read_bytes()))
    assert traces.load(tmp_path) == traces.Traces()


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VIBEBOT_CACHE", str(tmp_path / "file"))
    traces.load(tmp_path).save(tmp_path, [passed("t.py::a")])
    assert traces.load(tmp_path) == traces.Traces()


@pytest.mark.parametrize(("limit", "left"), [("_MOST_CHECKOUTS", 1), ("_MOST_BYTES", 1)])
def test_the_checkout_reviewed_longest_ago_is_dropped(tmp_path, monkeypatch, limit, left):
    traces.Traces().save(tmp_path / "old", [passed("t.py::a")])
    os.utime(kept()[0], (0, 0))
    monkeypatch.setattr(traces, limit, left)
    traces.Traces().save(tmp_path / "new", [passed("t.py::a")])
    assert [bool(traces.load(tmp_path / name).seconds) for name in ("old", "new")] == [False, True]


def test_only_the_newest_plain_files_are_kept_as_databases(tmp_path):
    lent, next_time = tmp_path / "lent", tmp_path / "next"
    (lent / "folder").mkdir(parents=True)
    (tmp_path / "private").write_text("KEY")
    (lent / "link").symlink_to(tmp_path / "private")
    for age, name in enumerate("abcd"):
        (lent / name).write_text(name)
        os.utime(lent / name, (100 - age, 100 - age))
    traces.keep_templates(tmp_path, lent)
    traces.lend_templates(tmp_path, next_time)
    assert sorted(os.listdir(next_time)) == ["a", "b", "c"]


CODE = "RATE = 1\n\n\ndef f():\n    return 1\n\n\ndef g():\n    return 2\n"
SUITE = {"m.py": CODE} | {f"test_{name}.py": case("pass", "pass") for name in "ab"}
TRACED = [
    passed("test_a.py::T::test_0", seconds=1),
    passed("test_a.py::T::test_1", seconds=70),
    passed("test_b.py::T::test_0", "m.py::g", seconds=1),
    passed("test_b.py::T::test_1", "m.py::f", seconds=2),
]


@pytest.fixture
def forecast(workspace_of, repo):
    def forecast(edits, results=TRACED):
        traces.Traces().save(repo.path, results)
        runner = workspace_of(SUITE, edits, checkout=repo.path).runner
        return Forecast(runner, runner.change, edits, ["test_a.py", "test_b.py"])

    return forecast


@pytest.mark.parametrize(
    ("edits", "first"),
    [
        ({"m.py": CODE.replace("return 1", "return 3")}, "test_b.py::T::test_1"),
        ({"m.py": CODE.replace("RATE = 1", "RATE = 3")}, "test_b.py::T::test_0"),
        ({"test_a.py": case("pass", "1")}, "test_a.py::T::test_1"),
    ],
    ids=["entered the function", "entered the module", "edited"],
)
def test_the_first_test_at_a_commit(forecast, edits, first):
    assert forecast(edits).scout(deadline=1).likely[0] == first


def test_a_commit_passes_over_a_slow_test_unless_its_file_is_edited(forecast):
    assert forecast({"m.py": ""}).scout(deadline=1).skip == ("test_a.py::T::test_1",)
    assert forecast({"test_a.py": case("pass", "1")}).scout(deadline=1).skip == ()


def test_a_full_review_scouts_for_a_tenth_of_a_long_suite_and_not_before_a_short_one(forecast):
    assert forecast({"m.py": ""}).scout(deadline=0).scout == pytest.approx(7.4)
    assert forecast({"m.py": ""}, TRACED[::2]).scout(deadline=0) is None


def test_a_scout_tries_many_functions_before_many_cases_and_keeps_files_together():
    cases = [f"a.py::many[{n}]" for n in range(3)]
    found = [(test, None) for test in ("b.py::rest", *cases, "a.py::third", "b.py::second")]
    plan = Plan((), 1, scout=5, likely=("a.py::many", "b.py::second", "a.py::third"))
    assert [test for test, _ in Scout(plan).order(found)] == [
        *("a.py::many[0]", "a.py::third", "b.py::second", "b.py::rest"),
        *("a.py::many[1]", "a.py::many[2]"),
    ]


def each_of(seconds, **fields):
    return [Result(f"t.py::{n}", "passed", seconds=seconds, **fields) for n in range(200)]


FAILED = Result("t.py::bad", "failed", seconds=1 / 8)
SCOUTED = {
    "slow tests, for its seconds": (each_of(1), 7),
    "quick ones that miss the edit": (each_of(1 / 64), 98),
    "quick ones that execute it": (each_of(1 / 64, executed={"m.py": (2,)}), 40),
    "up to a failure": ([*each_of(1 / 8)[:3], FAILED, *each_of(1 / 8)], 4),
    "past one that is known": ([Result("t.py::old", "failed"), *each_of(1)], 7),
}


@pytest.mark.parametrize(("results", "count"), SCOUTED.values(), ids=SCOUTED)
def test_how_many_tests_a_scout_runs(results, count):
    scout = Scout(Plan((), 1, scout=5, edited=("m.py:1",), failing=("t.py::old",)))
    assert next(n for n, each in enumerate(results, 1) if scout.has_seen_enough(each)) == count
