"""One split: move a group of definitions into a new module, and have the gate prove it."""

from typing import TYPE_CHECKING, NamedTuple

from vibebot.gate.patch import Patch
from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import Declined
from vibebot.repair.split.cycle import Cut, find_cuts
from vibebot.repair.split.groups import Group, find_groups
from vibebot.repair.split.pick import ask_model
from vibebot.repair.split.plan import plan_split
from vibebot.scan.finding import Finding
from vibebot.scan.index.import_graph import import_graph
from vibebot.scan.layout import existing_findings
from vibebot.scan.registry import RULES

if TYPE_CHECKING:
    from vibebot.gate.gate import Gate
    from vibebot.model.client import Model

# Each attempt can cost a run of the tests.
MAX_ATTEMPTS = 3


class _Option(NamedTuple):
    module: BlockGraph
    group: Group
    cut: Cut | None = None
    wish: str = ""


def suggest_split(gate: "Gate", finding: Finding, model: "Model | None") -> str:
    """For a finding that a split can mend. Returns why it declined, or "" if one is accepted."""
    try:
        options = _options(gate, finding)[:MAX_ATTEMPTS]
    except Declined as declined:
        return f"{declined}."
    reasons = []
    for option in _model_first(options, model):
        reason = _submit(gate, finding, option)
        if model and option.wish:
            model.verdict(reason or "accepted")
        if not reason:
            return ""
        reasons.append(reason)
    return reasons[0]


def split_module(gate: "Gate", path: str, model: "Model | None") -> str:
    """The same for a file, whatever its size."""
    known = (f for f in gate.findings if (f.rule, f.path) == ("god-module", path))
    return suggest_split(gate, next(known, Finding("god-module", "warning", path, 1, 1, "")), model)


def _options(gate: "Gate", finding: Finding) -> list[_Option]:
    codebase = gate.change.head
    if finding.rule != "god-module":
        return [_Option(cut.module, cut.group, cut) for cut in find_cuts(codebase, finding)]
    module = BlockGraph(codebase, finding.path)
    groups = find_groups(module, gate.scan_settings.of(finding.path).max_module_lines)
    return [_Option(module, group) for group in groups]


def _model_first(options: list[_Option], model: "Model | None") -> list[_Option]:
    groups = [option.group for option in options]
    pick = ask_model(model, options[0].module.path, groups) if model else None
    if pick is None:
        return options
    chosen = options[groups.index(pick.group)]
    # A model names a base class after its family, which stays behind.
    wish = "" if pick.group.topic == "base" else pick.name
    return [chosen._replace(wish=wish), *(other for other in options if other is not chosen)]


def _submit(gate: "Gate", finding: Finding, option: _Option) -> str:
    try:
        patch = _patch(gate, finding, option)
    except Declined as declined:
        return f"{declined}."
    gate.progress(f"Testing a split of {option.module.path}")
    verdict = gate.submit(patch)
    return "" if verdict.proof else verdict.reason.partition("\n")[0] or "the gate refused it."


def _patch(gate: "Gate", finding: Finding, option: _Option) -> Patch:
    module, group, cut, wish = option
    plan = plan_split(module, group, gate.workdir, wish, cut)
    after = gate.change.patched(plan.files).head
    graph = import_graph(after)
    if graph.on_cycle(plan.new_path):
        raise Declined(f"{plan.new_path} would be on an import cycle")
    if cut and graph.tangled(cut.importer, module.path):
        raise Declined(f"{cut.importer} and {module.path} would still import each other")
    rescan = existing_findings(after, {finding.path, *plan.files}, gate.scan_settings)
    left = [found for found in rescan if RULES[found.rule].repair == "split"]
    stays = any((found.rule, found.path) == (finding.rule, finding.path) for found in left)
    fixed = finding.id and not stays and not (cut and graph.on_cycle(finding.path))
    return Patch(
        plan.title,
        "model" if wish else "rule",
        "split",
        plan.files,
        fixes=(finding.id,) if fixed else (),
        note="\n".join([*plan.notes, *(f"What remains: {found.message}" for found in left)]),
    )
