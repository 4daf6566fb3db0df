"""The scan of a patched tree has to lose what the patches promise, and gain nothing."""

from collections import Counter
from collections.abc import Sequence

from vibebot.checks import Checked
from vibebot.gate.patch import Patch, Refused
from vibebot.scan.finding import Finding


def rescan(
    result: Checked, patches: Sequence[Patch], before: Sequence[Finding]
) -> tuple[Finding, ...]:
    """The findings that are left in `result`, the scans of the patched tree. Raises Refused."""
    touched = {path for patch in patches for path in patch.files}
    for skipped in result.skipped:
        if skipped.path in touched or skipped.path == ".":
            raise Refused(f"{skipped.path} could not be scanned: {skipped.reason}")
    ids = {finding for patch in patches for finding in patch.fixes}
    promised = {_kind(found) for found in before if found.id in ids}
    allowed = Counter(_kind(found) for found in before if found.id not in ids)
    # The layout and notes of a file that did not parse were there, but could not be seen.
    unseen = {found.path for found in before if found.rule in ("syntax-error", "conflict-marker")}
    moved = {path for patch in patches if patch.kind == "split" for path in patch.files}
    for found in result.findings:
        if found.path in moved and found.rule in ("god-module", "untested-module"):
            continue  # What a split moves is no larger and no less tested than it was.
        if found.rule == "removed-export" and all(patch.source == "rule" for patch in patches):
            continue  # A fix by rule only carries through the author's own rename or removal.
        allowed[_kind(found)] -= 1
        if allowed[_kind(found)] < 0 and (found.severity == "error" or found.path not in unseen):
            what = "is still there" if _kind(found) in promised else "is new with this patch"
            raise Refused(f"{found.rule} at {found.path}:{found.line} {what}: {found.message}")
    return result.findings


def _kind(finding: Finding) -> tuple[str, str, str]:
    """Not the id, which changes when a function is renamed or a twin is mended."""
    return finding.rule, "" if finding.severity == "note" else finding.path, finding.name
