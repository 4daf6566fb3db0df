"""What no patch may do. Each guard yields reasons, in words that a model can act on."""

from collections.abc import Iterator, Sequence

from vibebot.gate.guards import cheats, content, places, tests
from vibebot.gate.guards.proposal import Proposal
from vibebot.gate.patch import Patch
from vibebot.scan.finding import Failure, Finding
from vibebot.scan.source.change import Change

_GUARDS = (
    content.unreadable,
    places.own_settings,
    tests.tampering,
    cheats.silencing,
    cheats.swallowing,
    cheats.special_casing,
    content.no_change,
    content.placeholders,
    content.dropped_code,
    content.dangerous_calls,
    content.misplaced,
    content.old_name_left,
)


def objection(
    patch: Patch,
    change: Change,
    scope: Sequence[str] = (),
    findings: Sequence[Finding] = (),
    failures: Sequence[Failure] = (),
) -> str:
    """The first reason against laying `patch` on the head of `change`, or "" if there is none."""

    def reasons() -> Iterator[str]:
        for path in patch.files:
            yield from places.forbidden(path, change.head, scope, patch.source == "rule")
        proposal = Proposal(patch, change, findings, failures)
        for guard in _GUARDS:
            yield from guard(proposal)

    return next(reasons(), "")
