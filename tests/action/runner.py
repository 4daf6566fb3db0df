"""Runs a composite action's own shell steps, as an Actions runner would, and lists the others."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field

import yaml


@dataclass
class Run:
    status: int = 0
    log: str = ""
    environments: dict = field(default_factory=dict, repr=False)
    outputs: dict = field(default_factory=dict)
    used: list = field(default_factory=list)


def run_action(folder, *, workspace, temp, event, token, env, inputs, skip=()):
    action = yaml.safe_load((folder / "action.yml").read_text())
    github = {"event": event, "event_name": next(iter(event)), "token": token}
    context = {"github": github, "steps": {}, "inputs": {}}

    def value(path):
        found = context
        for key in path.split("."):
            found = found.get(key, {})
        return "" if found == {} else str(found)

    def expand(text):
        def first(match):
            return next(filter(None, map(value, match[1].split(" || "))), "")

        return re.sub(r"\$\{\{ (.+?) \}\}", first, text)

    def holds(condition):
        path, operator, text = re.fullmatch(r"(\S+) (==|!=) '(.*)'", condition).groups()
        return (value(path) == text) == (operator == "==")

    for name, spec in action["inputs"].items():
        context["inputs"][name] = inputs[name] if name in inputs else expand(spec["default"])
    (temp / "event.json").write_text(json.dumps(event))
    runner = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(folder),
        "GITHUB_EVENT_NAME": next(iter(event)),
        "GITHUB_EVENT_PATH": str(temp / "event.json"),
        "GITHUB_OUTPUT": str(temp / "output"),
        "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
        "RUNNER_TEMP": str(temp),
    }
    run = Run()
    for step in action["runs"]["steps"]:
        if run.status or step["name"] in skip or ("if" in step and not holds(step["if"])):
            continue
        if "uses" in step:
            run.used.append(step["uses"].partition("@")[0])
            continue
        assert step["shell"] == "bash" and "${{" not in step["run"]
        (temp / "output").write_text("")
        own = {name: expand(text) for name, text in step.get("env", {}).items()}
        run.environments[step["name"]] = os.environ | runner | env | own
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=workspace / expand(step.get("working-directory", ".")),
            env=run.environments[step["name"]],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        run.status, run.log = done.returncode, run.log + done.stdout + done.stderr
        outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        context["steps"][step.get("id")] = {"outputs": outputs}
    run.outputs = {name: expand(spec["value"]) for name, spec in action.get("outputs", {}).items()}
    return run
