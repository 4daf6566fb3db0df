"""Reports to render and post, with patches that real git wrote."""

from dataclasses import replace

from vibebot.report import types
from vibebot.report.types import Report, ReportedFinding, ReportedProof, Suggestion

HEAD = "1" * 40


def finding(id="f1", path="shop/orders.py", line=3, **fields):
    message = "`subtotl` is not defined" + ("" if id == "f1" else f" ({id})")
    return replace(
        ReportedFinding(id, "undefined-name", "error", path, line, 12, message), **fields
    )


def suggestion(patch="", id="s1", includes=None, **fields):
    proof = ReportedProof("fail-to-pass", 2, includes=includes or (id,))
    return replace(Suggestion(id, "Correct the name", "rule", None, patch, proof), **fields)


def report(*findings, **fields):
    return replace(Report(1, findings, (), types.Tests("failed", 2), (), 0, head=HEAD), **fields)


def commit(repo, files):
    return repo.commit(files).git("rev-parse", "HEAD").strip()


def stack(repo, *groups):
    """Suggestions s1, s2... on HEAD. Each group is a list of file sets, tested together."""
    head, made = repo.git("rev-parse", "HEAD").strip(), []
    for group in groups:
        tested = tuple(f"s{n + 1}" for n in range(len(made) + len(group)))
        for files in group:
            id, new = f"s{len(made) + 1}", commit(repo, files)
            patch = repo.git("diff", "--no-renames", "HEAD~", "HEAD")
            made.append(suggestion(patch, id, tested, commit=new))
        tree = repo.git("rev-parse", "HEAD^{tree}").strip()
        for n in range(-len(group), 0):
            made[n] = replace(made[n], proof=replace(made[n].proof, tree=tree))
    repo.git("reset", "--hard", head)
    return tuple(made)
