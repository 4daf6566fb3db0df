import random

import pytest

from tests.report.reports import commit, finding, report, stack

FAR = "".join(f"line_{n}\n" for n in range(12))
# name: the file before the pull request, in it, and as fixed
OFFERED = {
    "one line": ("a\n", "a\nbad\n", "a\ngood\n"),
    "several lines": ("", "a\nb\nc\n", "x\ny\nc\n"),
    "deletion": ("a\n", "a\nbad\n", "a\n"),
    "insertion": ("a\n", "a\nb\n", "a\nnew\nb\n"),
    "insertion at the top": ("", "a\n", "import os\n\na\n"),
    "two parts": ("", "a\nb\nc\nd\n", "x\nb\nc\ny\n"),
    "context line": ("a\nb\n", "a\nb\nc\n", "x\nb\nc\n"),
    "backticks": ("", "bad\n", "doc = '''\n```\n````suggestion\n'''\n"),
    "tabs and accents": ("", "\tbad\n", "\tcaf\u00e9\n"),
    "lines like headers": ("", "-- a/x\nk\n", "++ b/x\nk\n"),
    "only the old file lacks its last LF": ("a\nb", "a\nc\n", "x\nc\n"),
}
FOLDED = {
    "outside the diff": (FAR, FAR + "bad\n", "import os\n" + FAR + "bad\n"),
    "half outside the diff": (FAR, FAR + "bad\n", "import os\n" + FAR + "good\n"),
    "across a removed line": ("a\nold\nb\n", "a\nnew\nb\n", "x\ny\nb\n"),
    "CRLF": ("", "bad\r\n", "good\r\n"),
    "BOM": ("", "\ufeffbad\n", "\ufeffgood\n"),
    "no last LF": ("", "a\nbad", "a\ngood"),
    "appends after no last LF": ("", "a", "a\nb\n"),
    "only a blank line": ("", "a\nbad\nc\n", "a\n\nc\n"),
    "not UTF-8": ("", "bad\n", "caf\udce9\n"),
    "reorders text": ("", "bad\n", "good \u202e\n"),
    "too long": ("", "bad\n", "x" * 20_000 + "\n"),
}


def raw(files):
    return {path: text.encode(errors="surrogateescape") for path, text in files.items()}


@pytest.fixture
def review(repo, github, post):
    """Post one finding for each suggestion, on the last line of a.py."""

    def run(before, head, *groups):
        github.push(commit(repo, raw(before)), commit(repo, raw(head)))
        fixes = stack(repo, *([raw(files) for files in group] for group in groups))
        path = next(iter(head))
        line = len(github.lines(github.head, path))
        found = [finding(f"f{one.id}", path, line, suggestion=one.id) for one in fixes]
        post(report(*found, suggestions=fixes, head=github.head))
        return fixes

    return run


@pytest.mark.parametrize(("before", "head", "fixed"), OFFERED.values(), ids=OFFERED)
def test_offered_as_blocks(github, review, before, head, fixed):
    review({"a.py": before}, {"a.py": head}, [{"a.py": fixed}])
    assert github.accept_suggestions() == {"a.py": fixed}


@pytest.mark.parametrize(("before", "head", "fixed"), FOLDED.values(), ids=FOLDED)
def test_folded_instead(github, review, before, head, fixed):
    review({"a.py": before}, {"a.py": head}, [{"a.py": fixed}])
    assert github.accept_suggestions() == {}
    assert "<details open><summary>Fix 1" in github.comments[0]["body"]


@pytest.mark.parametrize("name", ["a b.py", "caf\u00e9.py", 'a"b.py', "a\tb.py", "b/a.py"])
def test_odd_names(github, review, name):
    review({}, {name: "bad\n"}, [{name: "good\n"}])
    assert github.accept_suggestions() == {name: "good\n"}


def test_a_split_is_folded(github, review):
    review({}, {"a.py": "a\nb\n"}, [{"a.py": "from new import a\nb\n", "new.py": "a\n"}])
    assert github.accept_suggestions() == {}
    assert "+++ b/new.py" in github.summary


def test_two_fixes_of_one_line_share_a_block(github, review):
    review({}, {"a.py": "x + y\n"}, [{"a.py": "a + y\n"}, {"a.py": "a + b\n"}])
    assert github.accept_suggestions() == {"a.py": "a + b\n"}


def test_blocks_proven_only_together_say_so(github, review):
    review({}, {"a.py": "x\nk\nk\ny\n"}, [{"a.py": "a\nk\nk\ny\n"}, {"a.py": "a\nk\nk\nb\n"}])
    first, second = (comment["body"] for comment in github.comments)
    assert "tested together with fix 2" in first
    assert "tested together with fix 1" in second


@pytest.mark.parametrize("before", ["", FAR], ids=["one block", "a patch"])
def test_the_parts_of_one_fix_share_a_comment(github, review, before):
    fixed = {"a.py": f"a\n{FAR}b\n"}
    review({"a.py": before}, {"a.py": f"x\n{FAR}y\n"}, [fixed])
    assert len(github.comments) == 1
    assert github.accept_suggestions() == ({} if before else fixed)


@pytest.mark.parametrize("together", [True, False])
def test_a_block_needs_all_that_was_tested_in_its_file(github, review, together):
    near, far = {"a.py": FAR + "good\n"}, {"a.py": "import os\n" + FAR + "good\n"}
    groups = [[near, far]] if together else [[near], [far]]
    review({"a.py": FAR}, {"a.py": FAR + "bad\n"}, *groups)
    assert github.accept_suggestions() == ({} if together else near)


def edited(rng, text, edits):
    lines = text.splitlines(keepends=True)
    for _ in range(edits):
        at = rng.randint(0, len(lines))
        words = ["\n", "```\n", "    pass\n", "-- x\n", *(f"v{rng.random()}\n" for _ in range(6))]
        lines[at : at + rng.choice([0, 1, 1, 2])] = rng.choices(words, k=rng.choice([0, 1, 1, 2]))
    return "".join(lines) + ("end\n" if "".join(lines) == text else "")


def test_accepting_the_blocks_gives_the_bytes_of_a_tested_commit(repo, github, review):
    offered = whole = 0
    for seed in range(40):
        rng = random.Random(seed)
        before = {path: edited(rng, "", rng.choice([1, 3, 25])) for path in ("a.py", "b.py")}
        head = {path: edited(rng, text, 8) for path, text in before.items()}
        files, groups = dict(head), []
        for _ in range(rng.randint(1, 3)):
            groups.append([])
            for _ in range(rng.randint(1, 2)):
                for path in rng.sample(sorted(files), rng.choice([1, 1, 2])):
                    files[path] = edited(rng, files[path], rng.randint(1, 2))
                groups[-1].append(dict(files))
        github.comments.clear()
        github.conversation.clear()
        fixes = review(before, head, *groups)

        tested = [one.commit for one in fixes if one.proof.includes[-1] == one.id]
        accepted = github.accept_suggestions()
        for path, text in accepted.items():
            assert text in [repo.git("show", f"{commit}:{path}") for commit in tested], seed
        offered += bool(accepted)
        blocks = [one["body"] for one in github.comments if "```suggestion" in one["body"]]
        if "".join(blocks).count(": Correct the name") == len(fixes):
            whole += 1
            assert head | accepted == files, seed
    assert offered >= 15
    assert whole >= 3
