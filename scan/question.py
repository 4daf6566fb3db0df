"""What to ask a running Python in order to settle a suspicion."""

import sys
from typing import Literal, NamedTuple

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
    # class of that name, or of a subclass.
    on: Literal["object", "import", "submodule", "instance", "kind"] = "object"
    arguments: tuple[int, tuple[str, ...]] | None = None
    proves: Proves = "nothing"
    # Whether the finding is reported only if the answer proves it.
    needed: bool = False
    # Where the first import is found, for a module of the project.
    folder: str | None = None

    @property
    def is_standard(self) -> bool:
        """Whether the standard library alone is asked, so that no project code has to run."""
        tops = {name.partition(".")[0] for name in self.imports}
        return self.folder is None and tops <= sys.stdlib_module_names
