"""One function to a row. Each starts from the clone's own commit, and may change anything."""

import json
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from subprocess import Popen
from typing import NamedTuple

import httpx

from bench.commands.clone import TOOLS, Clone, Skipped
from bench.timing import Talk, Timing, read_all

_REVIEWS, _MAP_CALLS, _COMMITS = 50, 20, 200
_ANY_VERDICT = (0, 1)
_UNTIL_THE_TESTS = """
import sys
from vibebot.cli import main, progress
progress.Progress.__call__ = lambda _, step: step.startswith("Testing") and sys.exit(0)
main()
"""
_ROPE = """
import re, sys
from rope.base.project import Project
from rope.refactor.rename import Rename
path, _, name = sys.argv[1].partition(":")
project = Project(".", ropefolder=None, ignore_syntax_errors=True)
file = project.get_file(path)
at = re.search(rf"(?m)^(?:def |class )?({name})\\b", file.read()).start(1)
Rename(project, file, at).get_changes(f"{name}_2")
"""


class Row(NamedTuple):
    ours: Timing
    peer: str
    theirs: Timing
    remark: str = ""


def version(clone: Clone) -> Row:
    return Row(clone.version, "python", clone.time(clone.python, "-c", "pass"))


def beside_version(*args: str) -> Callable[[Clone], Row]:
    """For a command that has no peer."""
    return lambda clone: Row(clone.vibebot(*args, ok=_ANY_VERDICT), "--version", clone.version)


def beside_ty(*args: str) -> Callable[[Clone], Row]:
    return lambda clone: Row(clone.vibebot(*args, ok=_ANY_VERDICT), "ty check", clone.whole_ty)


def readme(clone: Clone) -> Row:
    clone.stage("README.md", "One more line.\n")
    return beside_version("review", "--staged", "--quick")(clone)


def pre_commit(clone: Clone) -> Row:
    """The same commit through pre-commit, beside ruff's hook."""
    clone.stage("README.md", "One more line.\n")
    ours = shlex.join([clone.python, "-P", "-m", "vibebot", "hook", "--quick"])
    timings = []
    for entry in (ours, shlex.join([str(TOOLS / "ruff"), "check", "--exit-zero", "--no-cache"])):
        hook = {"id": "a", "name": "a", "entry": entry, "language": "system", "always_run": True}
        config = clone.folder / "hooks.yaml"
        config.write_text(json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]}))
        timings.append(clone.time(TOOLS / "pre-commit", "run", "--config", config))
    return Row(timings[0], "ruff's hook", timings[1])


def scan(clone: Clone) -> Row:
    """mypy's cache is warm, and each of its runs follows a new edit."""
    cache = f"--cache-dir={clone.folder / 'mypy'}"
    mypy = partial(clone.time, TOOLS / "mypy", cache, clone.file, ok=_ANY_VERDICT, runs=1)
    mypy()
    clone.edit_body()
    return Row(clone.vibebot("review", "--scan-only"), "warm mypy", mypy())


def scan_rename(clone: Clone) -> Row:
    clone.rename_definition()
    return beside_ty("review", "--scan-only")(clone)


def scan_merge(clone: Clone) -> Row:
    """A merge that is about to be committed."""
    clone.edit_body()
    branch = clone.commit()
    clone.reset()
    clone.stage("added_by_main.py", "ANSWER = 42\n")
    clone.commit()
    clone.git("merge", "-q", "--no-commit", "--no-ff", branch)
    return beside_ty("review", "--scan-only")(clone)


def scan_reformatted(clone: Clone) -> Row:
    clone.time(TOOLS / "ruff", "format", "--isolated", "--no-cache", "--line-length=120", runs=1)
    clone.git("add", "--update")
    files = len(clone.git("diff", "--cached", "--name-only").split("\n"))
    return beside_ty("review", "--scan-only")(clone)._replace(remark=f"{files} files")


def scan_range(clone: Clone) -> Row:
    if not (base := clone.git("rev-list", "--topo-order", "-1", f"--skip={_COMMITS}", "HEAD")):
        raise Skipped(f"the history has under {_COMMITS} commits")
    return beside_ty("review", "--scan-only", f"{base}..HEAD")(clone)


def commit_hook(clone: Clone) -> Row:
    tests = clone.pytest
    clone.edit_body()
    return Row(clone.vibebot("review", "--staged", "--quick"), "pytest", tests)


def push_hook(clone: Clone) -> Row:
    tests = clone.pytest
    clone.edit_body()
    update = _typing(f"refs/heads/a {clone.commit()} refs/heads/a {clone.start}")
    return Row(clone.vibebot("hook", "--pre-push", "--no-model", talk=update), "pytest", tests)


def cache_growth(clone: Clone) -> Row:
    """The last of many reviews, each of another edit, beside the second."""
    timings, sizes = [], []
    for number in range(_REVIEWS):
        clone.reset()
        clone.edit_body(number)
        timings.append(clone.vibebot("review", "--quick", runs=1))
        kept = (*(clone.folder / "cache").rglob("*"), *(clone.root / ".git").rglob("*"))
        sizes.append(sum(file.stat().st_size for file in kept if file.is_file()) // 1000)
    remark = f"cache and .git: {sizes[1]} kB, and {sizes[-1]} kB after {_REVIEWS}"
    return Row(timings[-1], "the second", timings[1], remark)


def apply(clone: Clone) -> Row:
    clone.rename_definition()
    report = clone.folder / "report.json"
    clone.vibebot("review", "--quick", f"--output={report}", ok=_ANY_VERDICT, runs=1)
    if not (suggestions := json.loads(report.read_text())["suggestions"]):
        raise Skipped("the review suggested nothing")
    (patch := clone.folder / "patch").write_text(suggestions[0]["patch"])
    theirs = clone.time("git", "apply", "--check", patch)
    return Row(clone.vibebot("apply", runs=1), "git apply", theirs)


def action(command: str, clone: Clone) -> Row:
    """A step of the Action, against the tests' stand-in for GitHub."""
    standin, helpers = map(import_module, ("tests.forge.standin", "tests.helpers"))
    clone.rename_definition()
    head, report = clone.commit(), str(clone.folder / "report.json")
    clone.vibebot("review", "--scan-only", "HEAD~1", "--output", report, ok=_ANY_VERDICT, runs=1)
    with standin.GitHub(helpers.Repo(clone.root)) as github:
        github.push(clone.start, head)
        clone.env |= {
            "GITHUB_TOKEN": standin.TOKEN,
            "GITHUB_REPOSITORY": standin.REPOSITORY,
            "GITHUB_API_URL": github.url,
            "no_proxy": "127.0.0.1",
        }
        ours = clone.vibebot(command, report, f"--pr={standin.NUMBER}", ok=_ANY_VERDICT, runs=1)
    return Row(ours, "--version", clone.version, f"{len(github.requests)} requests")


def layout_fix(clone: Clone) -> Row:
    tests = clone.pytest
    ours = clone.vibebot("layout", "--fix", "--no-model", "--dry-run")
    return Row(ours, "pytest", tests, f"{ours.output.count('Proof (')} splits")


def init(clone: Clone) -> Row:
    tests = clone.pytest
    return Row(clone.vibebot("init", "--yes", "--no-model", runs=1), "pytest", tests)


def review_file(clone: Clone) -> Row:
    ours = clone.vibebot("do", "--no-model", f"review {clone.file}", ok=_ANY_VERDICT)
    return Row(ours, "ty on it", clone.ty(clone.file))


def _renaming(definition: str) -> tuple[str, ...]:
    path, _, name = definition.partition(":")
    return "do", "--no-model", "--dry-run", f"rename {name} to {name}_2 in {path}"


def rename(clone: Clone, definition: str) -> Row:
    """Up to the moment at which its tests would start."""
    if not find_spec("rope"):
        raise Skipped("rope is not installed")
    ours = clone.time(clone.python, "-P", "-c", _UNTIL_THE_TESTS, *_renaming(definition))
    return Row(ours, "rope", clone.time(sys.executable, "-c", _ROPE, definition))


def rename_tested(clone: Clone) -> Row:
    tests = clone.pytest
    return Row(clone.vibebot(*_renaming(clone.few)), "pytest", tests)


def _question(clone: Clone) -> str:
    return f"where is {clone.function} defined?"


def _beside_do(clone: Clone, ours: Timing) -> Row:
    return Row(ours, "do", clone.vibebot("do", "--no-model", _question(clone)))


def chat(clone: Clone) -> Row:
    return _beside_do(clone, clone.vibebot("chat", "--no-model", talk=_typing(_question(clone))))


def serve(clone: Clone) -> Row:
    def talk(server: Popen[str]) -> Iterator[str]:
        assert server.stdout
        url, _, key = (server.stdout.readline().split()[-1] for _ in range(3))
        body = {"messages": [{"role": "user", "content": _question(clone)}]}
        with httpx.Client(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as client:
            yield client.post(f"{url}/chat/completions", json=body, timeout=None).text
        os.kill(server.pid, signal.SIGTERM)

    return _beside_do(clone, clone.vibebot("serve", "--no-model", "--port=0", ok=(143,), talk=talk))


def mcp_review(clone: Clone) -> Row:
    clone.edit_body()
    ours = clone.vibebot("mcp", talk=partial(_call_tool, "review", {"mode": "scan-only"}, 1))
    return Row(ours, "review", clone.vibebot("review", "--worktree", "--scan-only"))


def mcp_map(clone: Clone) -> Row:
    """Linux only: the server's own memory is read from /proc."""
    ours = clone.vibebot("mcp", talk=partial(_call_tool, "map", {}, _MAP_CALLS), runs=1)
    held = [int(size) // 1024 for size in re.findall(r"VmRSS:\s*(\d+)", ours.output)]
    remark = f"{_MAP_CALLS} calls; holds {held[1]} MB after the second, {held[-1]} after the last"
    return Row(ours, "one map", clone.vibebot("map"), remark)


def _call_tool(name: str, arguments: object, times: int, server: Popen[str]) -> Iterator[str]:
    """Yields the server's status after each call."""
    assert server.stdin and server.stdout
    client = {"name": "bench", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
    messages: list[dict[str, object]] = [
        {"id": 0, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        *({"id": number + 1, **call} for number in range(times)),
    ]
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        if "id" in message and json.loads(server.stdout.readline())["result"].get("isError"):
            raise Skipped(f"the tool {name} failed")
        if message.get("id"):
            with open(f"/proc/{server.pid}/status") as status:
                yield status.read()
    yield from read_all(server)


def _typing(line: str) -> Talk:
    def talk(process: Popen[str]) -> Iterator[str]:
        print(line, file=process.stdin)
        yield from read_all(process)

    return talk


ROWS: dict[str, Callable[[Clone], Row]] = {
    "version": version,
    "help": beside_version("--help"),
    "doctor": beside_version("doctor", "--no-model"),
    "skills": beside_version("skills"),
    "editors": beside_version("editors", "vscode"),
    "demo": beside_version("demo"),
    "readme": readme,
    "pre-commit": pre_commit,
    "scan": scan,
    "scan-rename": scan_rename,
    "scan-merge": scan_merge,
    "scan-reformatted": scan_reformatted,
    "scan-range": scan_range,
    "commit-hook": commit_hook,
    "push-hook": push_hook,
    "cache-growth": cache_growth,
    "apply": apply,
    "post": partial(action, "post"),
    "verdict": partial(action, "verdict"),
    "layout": beside_ty("layout"),
    "layout-fix": layout_fix,
    "map": beside_ty("map"),
    "brief": beside_ty("brief"),
    "review-file": review_file,
    "rename-few": lambda clone: rename(clone, clone.few),
    "rename-many": lambda clone: rename(clone, clone.many),
    "rename-tested": rename_tested,
    "chat": chat,
    "serve": serve,
    "mcp-review": mcp_review,
    "mcp-map": mcp_map,
    "init": init,  # It installs hooks, so it comes last.
}
