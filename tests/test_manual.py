"""The manual's links lead somewhere, and what it shows is what the product takes and gives."""

import ast
import os
import re
import shlex
import tomllib
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from textwrap import dedent

import click
import pytest
import yaml

from tests.helpers import ROOT, change
from vibebot import cli
from vibebot.assistant.chat.conversation import COMMANDS
from vibebot.assistant.tasks.route import route
from vibebot.report import types
from vibebot.settings import project_settings, user_settings

FILES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8") for file in FILES}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(language):
    found = (block for text in PAGES.values() for block in FENCE.findall(text))
    return [code for kind, code in found if kind == language]


def anchors(file):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", file.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def first_column(page, heading):
    """The code spans in the first column of the table below `heading`."""
    table = re.search(r"(?m)(^\|.*\n)+", PAGES[page].partition(f"{heading}\n")[2])[0]
    return re.findall(r"`([^`]+)`", " ".join(row.split("|")[1] for row in table.splitlines()[2:]))


def click_command(name):
    return cli.vibebot.get_command(click.Context(cli.vibebot), name)


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", PAGES[page])):
        path, _, anchor = link.partition("#")
        file = (ROOT / page).parent / path if path else ROOT / page
        assert file.exists(), link
        assert not anchor or anchor in anchors(file), link


def test_the_readme_lists_every_page():
    assert {page for page in PAGES if f"({page})" not in PAGES["README.md"]} == {"README.md"}


def test_every_command_is_in_the_manual():
    manual = " ".join(PAGES.values())
    listed = [name for name, summary in cli.COMMANDS.items() if summary]
    assert [
        name for name in listed if not re.search(f"(vibebot|dev) {name}|`{name}`", manual)
    ] == []


def test_every_option_that_the_manual_gives_a_command_exists():
    calls = re.findall(r"vibebot ([a-z]+)((?: [^`#|\n]*)?)", "\n".join(PAGES.values()))
    for name, rest in calls:
        if command := click_command(name):
            known = {"--help", *(flag for each in command.params for flag in each.opts)}
            assert set(re.findall(r" (--[a-z-]+)", rest)) <= known, (name, rest)


@pytest.mark.parametrize("code", blocks("toml"), ids=lambda code: code.partition("\n")[0])
def test_each_example_of_settings_loads(code):
    table = tomllib.loads(code)
    if "tool" in table:
        head = change({}, {"pyproject.toml": code}).head
        settings, unread = project_settings([head])
        assert (unread, settings.unknown_rules) == ([], [])
    else:
        Path(os.environ["VIBEBOT_CONFIG"]).write_text(code, encoding="utf-8")
        assert user_settings().model.model == table.get("model")


def test_the_example_for_pre_commit_names_the_published_hooks():
    (example,) = (yaml.safe_load(code) for code in blocks("yaml") if "repos:" in code)
    published = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert [hook["id"] for hook in example["repos"][0]["hooks"]] == [h["id"] for h in published]


@pytest.mark.parametrize(
    ("heading", "record"),
    [
        ("## JSON", types.Report),
        ("### A finding", types.ReportedFinding),
        ("### A suggestion", types.Suggestion),
        ("### The tests", types.Tests),
    ],
)
def test_the_json_fields_are_the_documented_ones(heading, record):
    documented = {name.partition(".")[0] for name in first_column("docs/formats.md", heading)}
    assert documented == {field.name for field in fields(record)} - {"schema"}


def test_the_formats_are_the_documented_ones():
    (option,) = (each for each in click_command("review").params if each.name == "format")
    assert set(first_column("docs/formats.md", "# Output formats")) == set(option.type.choices)


def test_the_slash_commands_are_the_documented_ones():
    documented = {name.split()[0] for name in first_column("docs/chat.md", "## In a terminal")}
    assert documented == {*COMMANDS, "/word"}


def test_the_actions_inputs_are_the_documented_ones():
    action = yaml.safe_load((ROOT / ".github/actions/review/action.yml").read_text())
    assert set(first_column("docs/github.md", "## The action")) == action["inputs"].keys()


def test_the_tasks_that_are_shown_need_no_model_to_be_understood():
    typed = [task for task in first_column("docs/tasks.md", "# Typed tasks") if " in " not in task]
    helped = re.findall(r'vibebot do (".*")', click_command("do").help)
    tasks = [task for task in typed if " " in task] + [shlex.split(each)[0] for each in helped]
    assert {route(task).kind for task in tasks} == {
        *("review", "fix", "tidy", "rename", "split", "question", "tests", "add", "edit"),
        *("package", "issue", "open", "merge"),
    }


def test_the_guides_examples_import_only_what_exists():
    package = "vibebot.runner.worker.frameworks"
    for code in blocks("python"):
        for node in ast.parse(dedent(code)).body:
            if isinstance(node, ast.ImportFrom):
                module = import_module("." * node.level + node.module, package)
                assert [each.name for each in node.names if not hasattr(module, each.name)] == []


def test_the_architecture_names_only_paths_and_records_that_exist():
    page = "docs/architecture.md"
    for path in first_column(page, "## Packages"):
        homes = (ROOT, ROOT / "vibebot")
        assert any((home / path).exists() for home in homes), path
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("[sv]*/**/*.py"))
    for record in first_column(page, "## Records"):
        assert re.search(rf"(?m)^class {record}\b", source), record
