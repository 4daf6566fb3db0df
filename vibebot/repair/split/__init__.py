"""One split: move a group of definitions into a new module, and have the gate prove it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.gate.patch import Patch, Verdict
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
from vibebot.scan.source.change import Change

if TYPE_CHECKING:
    from vibebot.gate.gate import Gate
    from vibebot.model.client import Model

# Each attempt can cost a run of the tests.
MAX_ATTEMPTS = 3


def suggest_split(gate: "Gate", finding: Finding, model: "Model | None") -> str:
    """Submit a split for `finding`. Returns "" if the gate accepts one, or else the reason."""
    return Splits(gate, gate.change, finding, model).submit()


class Splits:
    """The ways to mend a finding in `change`. `best` is None if there is none."""

    def __init__(
        self, gate: "Gate", change: Change, finding: Finding, model: "Model | None"
    ) -> None:
        self.finding, self._gate, self._change, self._model = finding, gate, change, model
        self.reasons: list[str] = []
        self._others = self._patches()
        self.best = next(self._others, None)

    @property
    def after(self) -> Change:
        return self._change.patched(self.best.files if self.best else {})

    @property
    def notice(self) -> str:
        return f"No split for {self.finding.path}: {self.reasons[0]}"

    def submit(self) -> str:
        """Submit the splits, best first. Returns "" if one is accepted, or the first refusal."""
        while self.best:
            if (verdict := self._gate.submit(self.best)).proof:
                self._tell_model("accepted")
                return ""
            self.refuse(verdict)
        return self.reasons[0]

    def refuse(self, verdict: Verdict) -> None:
        """Go on to the next best."""
        self.reasons.append(verdict.reason.partition("\n")[0] or "the gate refused it.")
        self._tell_model(self.reasons[-1])
        self.best = next(self._others, None)

    def _tell_model(self, verdict: str) -> None:
        if self._model and self.best and self.best.source == "model":
            self._model.verdict(verdict)

    def _patches(self) -> Iterator[Patch]:
        try:
            options = self._options()[:MAX_ATTEMPTS]
        except Declined as declined:
            self.reasons.append(f"{declined}.")
            return
        groups = [group for _, group, _ in options]
        pick = ask_model(self._model, options[0][0].path, groups) if self._model else None
        for module, group, cut in sorted(options, key=lambda o: not pick or o[1] != pick.group):
            # A model names a base class after its family, which stays behind.
            wish = pick.name if pick and group == pick.group and group.topic != "base" else ""
            try:
                yield self._noted(plan_split(module, group, self._gate.workdir, wish, cut), cut)
            except Declined as declined:
                self.reasons.append(f"{declined}.")

    def _options(self) -> list[tuple[BlockGraph, Group, Cut | None]]:
        codebase, finding = self._change.head, self.finding
        if finding.rule != "god-module":
            return [(cut.module, cut.group, cut) for cut in find_cuts(codebase, finding)]
        module = BlockGraph(codebase, finding.path)
        groups = find_groups(module, self._gate.scan_settings.of(finding.path).max_module_lines)
        return [(module, group, None) for group in groups]

    def _noted(self, patch: Patch, cut: Cut | None) -> Patch:
        """`patch` with what it fixes and a note of what remains. Raises Declined on a cycle."""
        finding, after = self.finding, self._change.patched(patch.files).head
        graph, [old, new, *_] = import_graph(after), patch.files
        if graph.on_cycle(new):
            raise Declined(f"{new} would be on an import cycle")
        if cut and graph.tangled(cut.importer, old):
            raise Declined(f"{cut.importer} and {old} would still import each other")
        rescan = existing_findings(after, {finding.path, *patch.files}, self._gate.scan_settings)
        left = [found for found in rescan if RULES[found.rule].repair == "split"]
        stays = any((found.rule, found.path) == (finding.rule, finding.path) for found in left)
        is_fixed = finding.id and not stays and not (cut and graph.on_cycle(finding.path))
        note = "\n".join([patch.note, *(f"What remains: {found.message}" for found in left)])
        return replace(patch, fixes=(finding.id,) if is_fixed else (), note=note)
