"""vibebot as users get it: through pre-commit, from a wheel and from a git URL."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ORDERS, ROOT, SHOP, TYPO, Repo, needs_package_index

PATH = "shop/orders.py"
OUTSIDE = ("scan", "skills", "hooks")
pytestmark = [needs_package_index, pytest.mark.slow, pytest.mark.usefixtures("without_pytest")]


def run(*command, cwd):
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(list(map(str, command)), cwd=cwd, text=True, **merged)


@pytest.fixture
def source(tmp_path):
    """This checkout with its uncommitted edits, as a repository of its own."""
    names = Repo(ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(lambda name: os.path.lexists(ROOT / name), names.split("\0")[:-1]):
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "source" / name, follow_symlinks=False)
    return Repo.init(tmp_path / "source").commit({})


@pytest.mark.parametrize("origin", ["wheel", "git URL"])
def test_demo_skills_and_hooks_work_outside_the_checkout(source, repo, tmp_path, origin):
    """The wheel is installed by uv, which is quicker, and the URL by pip."""
    install, package = (
        ["pip", "--python", "env", "install", "--no-compile"],
        f"git+{source.path.as_uri()}",
    )
    if origin == "wheel":
        build_wheel(source, tmp_path).check_returncode()
        install, (package,) = ["uv", "pip", "install", "--python", "env"], tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path).check_returncode()
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/vibebot"
    installed = run(sys.executable, "-m", *install, package, cwd=tmp_path)
    assert installed.returncode == 0, installed.stdout
    shutil.rmtree(source.path)

    assert run(command, "demo", cwd=tmp_path).stdout.count("Proof (fail-to-pass)") == 2
    assert "bugfix" in run(command, "skills", cwd=repo.path).stdout
    assert run(command, "install", cwd=repo.path).returncode == 0
    assert "ModuleNotFoundError" in run(python, "-c", "import scan", cwd=repo.path).stdout


def build_wheel(source, folder):
    """By way of an sdist, so that this too is shown to be whole."""
    return run(sys.executable, "-m", "uv", "build", "--out-dir", folder, cwd=source.path)


@pytest.mark.parametrize("links", ["kept", "as text files", "missing"])
def test_wheel_is_whole_whatever_became_of_the_symbolic_links(source, tmp_path, links):
    for link in (source.path / "vibebot" / name for name in OUTSIDE if links != "kept"):
        target = os.readlink(link)
        link.unlink()
        if links == "as text files":
            link.write_text(target)
    built = build_wheel(source, tmp_path / "dist")
    assert built.returncode == 0, built.stdout

    (wheel,) = tmp_path.glob("dist/*.whl")
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    own = set(source.git("ls-files", "vibebot").split()) - {f"vibebot/{name}" for name in OUTSIDE}
    assert shipped == own | {f"vibebot/{p}" for p in source.git("ls-files", *OUTSIDE).split()}


def test_build_fails_if_a_package_is_missing(source, tmp_path):
    shutil.rmtree(source.path / "scan")
    built = build_wheel(source, tmp_path / "dist")
    assert built.returncode != 0 and "'scan' does not exist" in built.stdout


def test_lowest_allowed_versions(source, repo, tmp_path):
    uv, command = [sys.executable, "-m", "uv"], tmp_path / "env/bin/vibebot"
    run(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path).check_returncode()
    lowest = ["--python", "env", "--resolution", "lowest-direct", "--requirement"]
    manifest = source.path / "pyproject.toml"
    installed = run(*uv, "pip", "install", *lowest, manifest, source.path, cwd=tmp_path)
    assert installed.returncode == 0, installed.stdout

    assert run(command, "demo", cwd=tmp_path).stdout.count("Proof (fail-to-pass)") == 2
    # The newer syntax needs libcst, the range packaging, and .gitignore pathspec.
    repo.commit(SHOP | {"pyproject.toml": "[project]\nrequires-python = '>=3.14'"})
    code = "from shop import local\ntype Price = int\ntotal = t'{prise}'\n"
    repo.stage({".gitignore": "local.py", "shop/new.py": code})
    found = run(command, "review", "--scan-only", cwd=repo.path)
    assert found.returncode == 1 and "prise" in found.stdout, found.stdout
    assert "broken-import" not in found.stdout


def test_pre_commit(source, repo, tmp_path, monkeypatch):
    """One story, since building the hook's environment is the slow part."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    pre_commit = [sys.executable, "-m", "pre_commit"]
    config = f"""
        default_language_version: {{python: python3.10}}
        repos:
          - repo: {source.path}
            rev: {source.git("rev-parse", "HEAD").strip()}
            hooks: [{{id: vibebot}}, {{id: vibebot-push}}]
    """
    repo.commit(SHOP | {".pre-commit-config.yaml": config})
    repo.git("remote", "add", "origin", Repo.init(tmp_path / "origin", "--bare").path)
    repo.git("push", "origin", "main")
    run(*pre_commit, "install", "-t", "pre-commit", "-t", "pre-push", cwd=repo.path)

    def git(*args):
        return run("git", *args, cwd=repo.path)

    # Stopped, applied, committed, with unstaged work in the same file.
    repo.stage({PATH: f"# Staged.\n{TYPO}"}).write({PATH: f"# Staged.\n{TYPO}# Unstaged.\n"})
    stopped = git("commit", "-m", "Edit")
    assert stopped.returncode == 1 and "fail-to-pass" in stopped.stdout, stopped.stdout
    assert repo.run("apply").returncode == 0
    assert git("commit", "-m", "Edit").returncode == 0
    assert repo.git("show", f"HEAD:{PATH}") == f"# Staged.\n{ORDERS}"
    assert repo.read(PATH) == f"# Staged.\n{ORDERS}# Unstaged.\n"

    # A commit that only deletes.
    repo.git("rm", "--force", PATH)
    assert "broken-import" in git("commit", "-m", "Delete").stdout
    repo.git("reset", "--hard")

    # A logic bug that got past the quick hook stops the push.
    repo.stage({PATH: ORDERS.replace(">= 50", "> 50")}).git("commit", "--no-verify", "-m", "Slip")
    assert "test-failure" in git("push", "origin", "main").stdout

    # Committed code, by range and as a whole.
    repo.stage({"-odd.py": TYPO}).git("commit", "--no-verify", "-m", "Typo")
    for args in (["--from-ref", "HEAD~1", "--to-ref", "HEAD"], ["--all-files"]):
        assert "-odd.py:3" in run(*pre_commit, "run", *args, cwd=repo.path).stdout
    for args in ([], ["--files", PATH]):
        assert run(*pre_commit, "run", *args, cwd=repo.path).returncode == 0
