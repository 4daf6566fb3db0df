"""The tests import the code under review, with what git does not track."""

import venv
from pathlib import Path

import pytest

from tests.gate.samples import HARMLESS, PATH, WRONG, case
from tests.helpers import ORDERS, SHOP, Repo
from vibebot.runner.git_view import GitView
from vibebot.runner.worker import wire
from vibebot.workspace import Options, open_workspace

FINDER = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {!r}) if name == "shop" else None

sys.meta_path.insert(0, Finder)
"""


def under(folder):
    return {path.replace("shop/", f"{folder}/"): text for path, text in SHOP.items()}


def outcome_of(repo, *args):
    return repo.review("--no-model", *args)["tests"]


@pytest.fixture
def site(repo):
    """The site-packages of an environment inside the checkout."""
    venv.create(repo.path / ".venv", symlinks=True)
    repo.write(
        {
            ".gitignore": ".venv\n",
            "pyproject.toml": "[tool.vibebot]\nrepair.max-bugs = 0\ntests.mutant-seconds = 0\n",
        }
    )
    return Repo(next(repo.path.glob(".venv/lib/*/site-packages")))


@pytest.mark.parametrize("folder", ["src/shop", "python/shop", "code"])
@pytest.mark.parametrize("install", ["pth", "finder", "wheel"])
def test_installed_project_never_hides_a_staged_bug(repo, site, folder, install):
    if (folder, install) == ("code", "pth"):
        pytest.skip("a .pth file cannot rename a package")
    file = f"{folder}/orders.py"
    repo.commit(under(folder)).stage({file: WRONG}).write({file: ORDERS})
    finder = FINDER.format(str(repo.path / folder / "__init__.py"))
    installed = {
        "pth": {"shop.pth": f"{(repo.path / folder).parent}\nimport shop.orders\n"},
        "finder": {"shop.pth": "import finder\n", "finder.py": finder},
        "wheel": {"shop/__init__.py": "", PATH: ORDERS},
    }
    site.write(installed[install])
    unreachable = (folder, install) == ("code", "wheel")
    assert outcome_of(repo)["status"] == ("inconclusive" if unreachable else "failed")


def test_code_run_from_the_checkout_by_path_is_inconclusive(repo, site):
    body = f"import runpy; assert runpy.run_path({str(repo.path / PATH)!r})['total']([1], 1) == 2"
    repo.commit({PATH: ORDERS, "test_it.py": case(body)}).stage({PATH: WRONG}).write({PATH: ORDERS})
    outcome = outcome_of(repo)
    assert outcome["status"] == "inconclusive"
    assert "not the code under review" in outcome["reason"]


def test_ignored_modules_are_there_and_secrets_are_not(repo, site):
    wanted = ["shop/_version.py", "shop/fast.abi3.so", "shop/gen/api.py", "shop.egg-info/PKG-INFO"]
    unwanted = [".env", "shop/secrets.py", "shop/key.pem", "build/lib/a.py", "shop/dump.json"]
    ignored = ".venv\n_version.py\n*.so\ngen/\n*.egg-info\n.env\nsecrets.py\n*.pem\nbuild\n*.json\n"
    body = f"self.assertEqual(list(filter(os.path.exists, {wanted + unwanted})), {wanted})"
    repo.commit(SHOP | {".gitignore": ignored} | dict.fromkeys(wanted + unwanted, ""))
    assert outcome_of(repo.stage({"test_it.py": case(body)}))["status"] == "passed"


def test_untracked_secret_stays_out_of_a_worktree_review(repo, site):
    repo.commit(SHOP).write(
        {".env": "KEY", "test_it.py": case("assert not os.path.exists('.env')")}
    )
    assert outcome_of(repo, "--worktree")["status"] == "passed"


def test_test_that_needs_an_ignored_file_does_not_block(repo, site):
    repo.commit(SHOP | {".gitignore": ".venv\n.env\n", ".env": "KEY"})
    outcome = outcome_of(repo.stage({"test_it.py": case("open('.env').close()")}))
    assert outcome["status"] == "inconclusive"
    assert ".env is ignored by git" in outcome["reason"]


def test_file_that_was_never_added_is_missed(repo, site):
    repo.commit(SHOP).stage({PATH: "from shop import extra\n" + ORDERS}).write(
        {"shop/extra.py": ""}
    )
    assert outcome_of(repo)["status"] == "failed"


def test_submodule_is_there_at_the_recorded_commit(repo, site, tmp_path):
    library = Repo.init(tmp_path / "library").commit({"rates.py": "RATE = 1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor")
    test = case("assert rates.RATE == 1", top="from vendor import rates\nimport shop.orders")
    repo.commit(SHOP | {"test_it.py": test}).stage({PATH: HARMLESS})
    library.commit({"rates.py": "RATE = 2\n"})
    repo.git("-C", "vendor", "pull")
    outcome = outcome_of(repo)
    assert (outcome["status"], outcome["run"]) == ("passed", 3)
    repo.git("add", "vendor")
    assert outcome_of(repo)["status"] == "failed"


def test_an_edit_to_vibebots_own_worker_is_not_taken_for_an_installed_copy(run_tests):
    text = Path(wire.__file__).read_text()
    files = {
        "kit/wire.py": text,
        "test_wire.py": case("assert wire.EXIT", top="from kit import wire"),
    }
    assert run_tests(files, {"kit/wire.py": f"{text}# Edited.\n"}).status == "passed"


TEXTS = {
    "plain.txt": b"a\nb\n",
    "mixed.txt": b"a\r\nb\n",
    "binary.txt": b"a\0\n",
    "tool.sh": b"a\n",
    "wide.ps1": b"a\n",
}
CONVERSIONS = {
    "autocrlf": ({"core.autocrlf": "true"}, "*.sh eol=lf\n"),
    "autocrlf=input": ({"core.autocrlf": "input"}, "*.sh eol=crlf\n"),
    "core.eol": ({"core.eol": "crlf"}, "*.txt text=auto\n"),
    "text": ({}, "*.txt text eol=crlf\nplain.txt -text\n"),
    "an encoding": ({}, "*.ps1 text eol=crlf working-tree-encoding=UTF-16LE-BOM\n"),
}


@pytest.mark.parametrize(("config", "attributes"), CONVERSIONS.values(), ids=CONVERSIONS)
def test_files_are_converted_as_git_checks_them_out(repo, config, attributes):
    repo.commit(TEXTS).write({".gitattributes": attributes} | dict.fromkeys(TEXTS))
    repo.git("add", ".gitattributes")
    for name, value in config.items():
        repo.git("config", name, value)
    repo.git("checkout-index", "--force", *TEXTS)
    with open_workspace(Options(cwd=repo.path)) as workspace:
        head = workspace.change.head.snapshot
        ours = GitView(workspace.repository, head).checked_out(head).read(TEXTS)
    assert ours == {name: (repo.path / name).read_bytes() for name in TEXTS} != TEXTS


def test_links_and_executable_files_are_as_committed(repo, site):
    repo.write({"data/a.txt": "1", "run.sh": "#!/bin/sh\n"})
    (repo.path / "run.sh").chmod(0o755)
    (repo.path / "link").symlink_to("data")
    tests = case(
        "assert open('link/a.txt').read() == '1'", "subprocess.run('./run.sh', check=True)"
    )
    outcome = outcome_of(repo.commit({}).stage({"test_it.py": tests}))
    assert (outcome["status"], outcome["run"]) == ("passed", 2)


def test_submodule_that_is_not_checked_out_blocks_nothing(repo, site):
    head = repo.commit(SHOP).git("rev-parse", "HEAD").strip()
    repo.stage({"test_it.py": case("open('vendor/rates.csv').close()")})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{head},vendor")
    outcome = outcome_of(repo)
    assert (outcome["status"], "not checked out" in outcome["reason"]) == ("inconclusive", True)
