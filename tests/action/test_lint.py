import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.helpers import ROOT

GITHUB = ROOT / ".github"
WORKFLOWS = sorted([*GITHUB.glob("workflows/*.yml"), *GITHUB.glob("examples/*.yml")])
ACTIONS = sorted(GITHUB.glob("actions/*/action.yml"))


def run(tool, *args):
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    program = shutil.which(tool, path=search)
    if not program and not os.environ.get("CI"):
        pytest.skip(f"{tool} is not installed")
    return subprocess.run([program or tool, *args], cwd=ROOT, capture_output=True, text=True)


def test_actionlint():
    done = run("actionlint", *WORKFLOWS)
    assert done.returncode == 0, done.stdout + done.stderr


def test_zizmor():
    options = ["--offline", "--strict-collection", "--config", GITHUB / "zizmor.yml"]
    done = run("zizmor", *options, *WORKFLOWS, *ACTIONS)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("file", WORKFLOWS, ids=lambda file: file.name)
def test_workflows_pass_only_inputs_that_our_actions_have(file):
    inputs = {one.parent.name: yaml.safe_load(one.read_text())["inputs"] for one in ACTIONS}
    jobs = yaml.safe_load(file.read_text())["jobs"].values()
    for step in (step for job in jobs for step in job["steps"]):
        _, ours, name = step.get("uses", "").partition("/.github/actions/")
        assert not ours or step.get("with", {}).keys() <= inputs[name.partition("@")[0]].keys()


def test_the_workflow_that_init_offers_is_the_example():
    example = GITHUB / "examples/github-hosted.yml"
    assert (ROOT / "hooks/workflow.yml").read_text() == example.read_text()


def test_with_commands_no_job_that_can_write_has_the_projects_code():
    jobs = yaml.safe_load((GITHUB / "examples/with-commands.yml").read_text())["jobs"].values()
    for job in jobs:
        has_code = any("checkout" in step.get("uses", "") for step in job["steps"])
        assert has_code != ("write" in job["permissions"].values())
