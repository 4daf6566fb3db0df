"""Decide from its words alone what kind of task was typed."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from vibebot.errors import CannotRun

MAX_TASK_LENGTH = 2000

Kind = (
    Literal["fix", "review", "tidy", "rename", "split", "tests", "add", "question", "edit"]
    | Literal["package", "issue", "open", "merge"]
)
FORMS = (
    "review FILE",
    "fix FILE",
    "rename OLD to NEW",
    "split FILE",
    "write tests for NAME",
    "add a function NAME(ARGUMENTS) that ...",
    "make NAME ...",
    "what does NAME return?",
    "new package NAME",
    "fix issue N",
    "open a pull request",
    "merge pull request N",
)

PATH = re.compile(
    r"""(?<!\w)(["'`])(?P<quoted>[^"'`]+\.pyi?)\1"""
    r"""|(?<![^\s"'`(])(?P<bare>[^\s"'`(),]*"""
    r"""(?:\.(?:pyi?|toml|json|ya?ml|cfg|ini|md|rst|txt)(?![\w(])|/[^\s"'`(),:;?!]*))"""
)

_COURTESY = re.compile(
    r"^(?:(?:please|pls|hey|hi|ok|okay|now|just|kindly|vibebot|go ahead and|help me|let'?s|try to"
    r"|(?:can|could|would|will) (?:you|we)|i(?: want| need| would like|'d like)(?: you)? to)\b"
    r"[\s,:]*)+|[\s,]*\b(?:please|thanks|thank you|for me)\W*$",
    re.IGNORECASE,
)
_FAULT = r"(?:bugs?|\w*errors?|problems?|issues?|mistakes?|typos?|wrong|broken|undefined)\b"
_MAKE = r"(?:add|write|create|generate|implement|define|make|give me|i need|i want|new)\b"
_ADJECTIVES = r"(?: (?!(?:for|to|in|that|which|and|so|with|of|the)\b)[\w-]+){0,4}?"
_TESTS = r"(?:unit[ -]?|py)?test(?:s|ing| cases?| coverage)?\b"
_AND_FIX = r"(?:\band|\bthen|[,.;?]) (?:please )?(?:fix|repair)\b"
_PULL = r"(?:(?:an?|the|my|this) )?(?:new |draft )?(?:pull[ -]request|merge request|pr)s?\b"
_ISSUE = r"(?:fix|resolve|solve|address|implement|work on) (?:the )?(?:issues? #?|#)"

# These are taken only if the whole task has the form: "merge pr 3 tomorrow" must not merge it now.
_EXACT: dict[Kind, tuple[str, str]] = {
    "open": (
        r"(?:open|create|make|submit|raise) (?:an? |the )?(?:new )?(?:pull[ -]request|pr)"
        r"(?: (?:for|from|with) (?:this|my|the current)(?: branch)?)?"
        r"(?: (?:against|into) (?P<place>\S+?))?",
        '"open a pull request" or "open a pull request into BRANCH"',
    ),
    "merge": (
        r"merge (?:the )?(?:(?:pull[ -]request|pr) ?#?|#)(?P<number>[1-9][0-9]{0,8})",
        '"merge pull request N"',
    ),
    "issue": (
        rf"{_ISSUE}(?P<number>[1-9][0-9]{{0,8}})(?!\w|(?:,| and|, and) (?:issue )?#?\d).*",
        '"fix issue N", one issue at a time',
    ),
    "package": (
        r"(?:\w+ ){1,4}?(?:sub-?)?package (?:called |named )?[`'\"]?(?P<new>[^\s`'\"]+?)[`'\"]?"
        r"(?: (?:in|inside|under) (?P<place>\S+?))?(?:,? (?:with|and) (?:a test|tests))?",
        '"new package NAME" or "new package NAME in FOLDER"',
    ),
}

# Each is matched at the start of the task, and the first that fits wins.
_ROUTES: tuple[tuple[Kind, str], ...] = (
    ("open", rf"(?:open|create|make|submit|raise) {_PULL}"),
    ("merge", rf"merge (?:{_PULL}|pr\d|#?\d)"),
    ("issue", rf"{_ISSUE}\d"),
    (
        "package",
        r"(?:(?:add|create|make|start) (?:a new|a|new)|create|new) (?:python |sub-?)?package\b",
    ),
    ("edit", r"(?:fix|correct) .*\b(?:so that|so it|should|must|to (?:return|raise|handle))\b"),
    ("fix", rf"(?:fix|repair|mend|debug|correct|resolve)\b|(?!how|why|rename).*{_AND_FIX}"),
    ("fix", rf"(?:make|get) .*\b{_TESTS}.* (?:pass|passing|green)\b"),
    ("review", rf"(?:(?:is|are) there|any|anything|does \S+ have)\b.*{_FAULT}"),
    ("review", r"what(?:'s| is) (?:wrong|broken)\b"),
    ("review", r"(?:(?:do|run) an? )?(?:code )?(?:review|check|scan|audit|inspect|lint)\b"),
    ("review", rf"look (?:at|over|through)\b|(?:find|look for|list|show|spot|search)\b.*{_FAULT}"),
    ("question", r"(?:what|why|how|where|when|which|who|does|do|is|are|can|should|will)\b"),
    ("question", r"(?:explain|describe|summari[sz]e|tell me|walk me|show|find|list|locate)\b"),
    ("rename", r"rename\b|change (?:the )?(?:\w+ )?name\b|\S+ should be (?:called|named|renamed)"),
    ("split", r"(?:split|divide|break(?: \S+)? (?:up|apart|down|into))\b"),
    ("tests", rf"{_MAKE}(?: the)?{_ADJECTIVES} {_TESTS}|{_TESTS}(?!.*\bfail)|cover\b"),
    ("tests", rf"\S+ (?:needs|lacks|has no){_ADJECTIVES} {_TESTS}"),
    ("add", rf"(?!make (?!a )){_MAKE}(?:{_ADJECTIVES} (?:function|helper|def)\b| `?\w+\()"),
    (
        "tidy",
        r"(?:clean|cleanup|tidy|polish|improve|refactor|simplify|make)(?: (?:up|this|that|it|things"
        r"|everything|the|my|code|file|project|mess|better|nicer|cleaner|a bit|FILE))*\W*$",
    ),
    ("edit", r"(?:add|change|make|update|replace|remove|use|let|set|handle|implement|rewrite)\b"),
    ("edit", r"(?:raise|return|support|allow|reject|round|stop|ensure)\b|\S+ (?:should|must)\b"),
    ("question", r".*\?$"),
    ("fix", rf".*(?:{_FAULT}|\b(?:crash|fail)(?:e?s|ing)\b)"),
)
_HANDS_OFF = re.compile(
    r"\b(?:don'?t|do not|never|without|no) (?:fix|chang|edit|modif|touch)\w*"
    r"(?: (?:it|them|anything|(?:any|the) (?:files?|code)))?(?: yet)?\s*(?:[,.;!)]|$)"
    r"|[(,] ?read.only\W*$"
)
_SECOND_TASK = re.compile(
    r"(?:\band|\bthen|\balso|[.;]) (?:then |also )?"
    rf"(?:(?:rename|split|commit|push)\b|(?:open|create|merge) {_PULL}"
    rf"|(?P<tests>{_MAKE}{_ADJECTIVES} {_TESTS}))"
)
_SAME_BEHAVIOUR = re.compile(
    r"(?:refactor|simplify|extract|inline|move|document|(?:re)?format|speed|optimi[sz]e)\b"
    rf"|(?:add|write|update)(?: the)?{_ADJECTIVES} (?:docstring|comment|type hint|annotation)s?\b"
)

_WHAT = r"(?:(?:the|function|method|class|constant|variable|parameter|argument|of|from) )*"
_SORT = "(?:function|method|class|module|parameter|argument)"
_PLACE = rf"(?: (?:in|inside|from|of|on) (?:the )?(?:{_SORT} )?([\w.]+)(?: {_SORT})?)?"
_RENAME = re.compile(
    rf"(?:rename |change {_WHAT}name )?{_WHAT}(?P<old>[\w.]+)(?: {_SORT})?{_PLACE}"
    r"(?: (?:to|as|into|should be (?:called|named|renamed to)) | ?(?:->|=>|→) ?)"
    rf"(?P<new>\S+?){_PLACE},?(?: everywhere| (?:across|throughout) the \w+)?"
    r"(?:,? (?:and|including|with)(?:,? (?:update|fix|its|the|all|and|every|callers?|calls|call"
    r"|sites|tests?|imports?|references?|usages?|uses|too))+)?[.!?]*",
    re.IGNORECASE,
)


class UnknownWording(CannotRun):
    def __init__(self, aside: str = "") -> None:
        forms = ", ".join(f'"{form}"' for form in FORMS)
        super().__init__(
            f"cannot tell what the task asks for{aside and f' ({aside})'}; try {forms}"
        )


@dataclass(frozen=True)
class Task:
    """`old` and `new` are the names of a rename, and `place` the module or class it is in.

    A package has a `new` name and a `place`, and a pull request to open has its base as `place`.
    `quoted` is the text of the issue `number`. Anyone may have written it, so it is never routed.
    """

    kind: Kind
    text: str
    old: str = ""
    new: str = ""
    place: str = ""
    quoted: str = ""
    number: int = 0

    @property
    def is_about_the_diff(self) -> bool:
        return bool(
            re.search(r"(?i)\b(?:my|the|these)(?: \w+)? (?:changes|edits|diff)\b", self.text)
        )


def route(typed: str, guess: Task | None = None) -> Task:
    """The task that `typed` asks for. The model's `guess` stands in if no pattern fits."""
    if len(typed) > MAX_TASK_LENGTH:
        raise CannotRun(f"the task is longer than {MAX_TASK_LENGTH} characters; shorten it")
    text = " ".join(typed.encode(errors="replace").decode().replace("\u2019", "'").split())
    text = _COURTESY.sub("", text)
    kind = _kind(_masked(text.lower()), guess.kind if guess else None)
    if guess:
        return replace(guess, kind=kind, text=text)
    if kind in _EXACT:
        return _exact(kind, text)
    return _rename(text) if kind == "rename" else Task(kind, text)


def _masked(text: str) -> str:
    """`text` with the verb first, and FILE for each path, so that src/fix.py asks for no fix."""
    return re.sub(r"^[Ii]n FILE[,:]? (.*?)[.!?]*$", r"\1 in FILE", PATH.sub("FILE", text))


def _kind(words: str, guess: Kind | None) -> Kind:
    kind = next((kind for kind, pattern in _ROUTES if re.match(pattern, words)), guess)
    if kind != "tidy" and _SAME_BEHAVIOUR.match(words):
        raise CannotRun(
            "a model's edit is proven by a test that fails without it, and this edit changes no "
            "behaviour; of such edits, ask only for a rename or a split"
        )
    if kind is None:
        raise UnknownWording
    if re.match(rf"(?:review|check|fix) {_PULL}", words):
        raise CannotRun("check the pull request out, and run `vibebot review BASE`")
    if kind == "question" or _HANDS_OFF.search(words):
        return "review" if kind in ("fix", "tidy", "review", "issue") else "question"
    second = _SECOND_TASK.search(words)
    # What a new function should do may well be to split or rename something.
    if second and kind not in ("add", "edit") and not (second["tests"] and kind == "tests"):
        raise CannotRun("that is two tasks; give one at a time, with `vibebot apply` between them")
    return kind


def _exact(kind: Kind, text: str) -> Task:
    pattern, forms = _EXACT[kind]
    match = re.fullmatch(rf"{pattern}[.!]?", text, re.IGNORECASE)
    if not match:
        raise CannotRun(f"say exactly {forms}")
    parts = match.groupdict("")
    new, place = parts.get("new", ""), parts.get("place", "")
    return Task(kind, text, new=new, place=place, number=int(parts.get("number", 0)))


def _rename(text: str) -> Task:
    match = _RENAME.fullmatch(re.sub(r"""[`'"]|\(\)""", "", _masked(text)))
    if not match or match["old"].lower() in ("it", "this", "that"):
        raise CannotRun('give one old name and one new, as in "rename calc to multiply in util.py"')
    old, before, new, after = match.groups("")
    if old == "FILE":
        raise CannotRun(
            "only names in the code can be renamed; move the file with `git mv`, "
            "and `vibebot review` will mend its importers"
        )
    return Task("rename", text, old, new.rpartition(".")[2], before or after)
