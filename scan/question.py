"""What to ask a running Python in order to settle a suspicion."""

import sys
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from vibebot.scan.index.symbols import Class
    from vibebot.scan.source.codebase import Codebase

Proves = Literal["nothing", "typo", "crash"]


class Question(NamedTuple):
    """Import each of `imports`, and follow `names` from the last: is the final name there?

    With `arguments`, which are the number of positional ones and the keywords, the question is
    whether it can be called so. A yes withdraws the finding. What a no does is up to `proves`:
    it may change nothing, make the finding an error, or do so if a near name exists.
    """

    imports: tuple[str, ...]
    names: tuple[str, ...] = ()
    # "import" also tries the name as a submodule, and "submodule" asks whether that is loaded.
    # "instance" looks on an instance of the class before it, and "kind" on one of any loaded
    # class of that name, or of a subclass. "concrete" asks whether the class has instances.
    on: Literal["object", "import", "submodule", "instance", "kind", "concrete"] = "object"
    arguments: tuple[int, tuple[str, ...]] | None = None
    proves: Proves = "nothing"
    # Where the first import is found, for a module of the project.
    folder: str | None = None

    @property
    def is_standard(self) -> bool:
        """Whether the standard library alone is asked, so that no project code has to run."""
        tops = {name.partition(".")[0] for name in self.imports}
        return self.folder is None and tops <= sys.stdlib_module_names


def about_module(codebase: "Codebase", path: str, *names: str) -> Question:
    """The question whether a module of the project has this chain of attributes."""
    folder = codebase.root_of(path)
    if not codebase.module_name(path).replace(".", "").isidentifier():
        folder = codebase.own_roots(path)[0]  # as for a script in a folder called `my-tools`
    inside = path.removeprefix(folder).lstrip("/").removesuffix(".py").removesuffix("/__init__")
    return Question((inside.replace("/", "."),), names, folder=folder)


def about_class(codebase: "Codebase", cls: "Class", *names: str) -> Question:
    """The question whether an instance of one of the project's classes has an attribute."""
    own = cls.symbol(codebase).name.split(".")
    question = about_module(codebase, cls.path, *own, *names)
    return question._replace(on="instance" if names else "object")
