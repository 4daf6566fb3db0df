from tests.helpers import change
from vibebot.assistant.survey.brief import project_brief
from vibebot.assistant.survey.outline import MAX_LINES, outline
from vibebot.workspace import Options


def outlined(files):
    project = change({}, files).head
    return outline(project, project.modules)


def test_the_most_used_comes_first_through_a_re_export():
    lines = outlined(
        {
            "app/__init__.py": "from app.z import Cart",
            "app/a.py": "def rare(x): ...\n",
            "app/z.py": """
                class Cart(list):
                    def _hidden(self): ...
                    def unused(self): ...
                    async def total(self, *, tax: float) -> int: ...
                    def __init__(self, owner): ...
            """,
            "one.py": "from app import Cart\nCart().total",
            "tests/test_a.py": "from app.a import rare\ndef test_rare(): ...\n",
        }
    )
    assert lines == [
        "app/z.py",
        "  1: class Cart(list)",
        "    5: def __init__(self, owner)",
        "    4: async def total(self, *, tax: float) -> int",
        "    3: def unused(self)",
        "app/a.py",
        "  1: def rare(x)",
    ]


def test_fields_stand_for_a_constructor_that_is_generated():
    text = "@dataclass\nclass Line:\n    price: int\n    qty: int = 1\n"
    assert outlined({"a.py": text}) == [
        "a.py",
        "  2: class Line",
        "    3: price: int; qty: int = 1",
    ]


def test_a_large_project_is_cut_and_says_so():
    files = {f"m{n}.py": f"def f{n}(): ...\n" for n in range(200)}
    lines = outlined(files | {"use.py": "from m199 import f199", "broken.py": "def (:"})
    assert len(lines) <= MAX_LINES
    assert lines[0] == "m199.py"
    assert lines[-1].startswith("and 141 more")


def test_map_reads_the_disk_and_keeps_to_the_scope(shop):
    shop.write({"src/util.py": "def calc(x, y, z=1):\n    return x * y\n"})
    assert (
        shop.run("map", "--scope", "src/util.py").stdout
        == "src/util.py\n  1: def calc(x, y, z=1)\n"
    )


def test_brief_sums_up_the_project(shop):
    shop.write(
        {
            "pyproject.toml": "[tool.vibebot]\nmax-module-definitions = 5\n",
            "src/util.py": "import csv\n",
            ".vibebot/skills/money.md": "<!-- Keywords: price. -->\nUse Decimal.",
        }
    )
    rows = dict(line.split(":", 1) for line in shop.run("brief").stdout.splitlines())
    assert rows["Size"].strip() == "3 files, 28 lines; tests: 3 files, 25 lines"
    assert rows["Packages"].strip() == "src (3 files)"
    assert rows["Files"].strip().startswith(".vibebot/skills/money.md, pyproject.toml, src/")
    assert rows["Test runner"].strip() == "unittest"
    assert "src/orders.py" in rows["Layout"]
    skills = rows["Skills"].strip().split(", ")
    assert {"data-files", "money (the project's)", "write-tests"} <= set(skills)
    assert "http" not in skills


def test_brief_lists_no_files_of_a_large_project(shop):
    shop.write({f"data/{n}.txt": "" for n in range(25)})
    assert "Files:" not in project_brief(Options(cwd=shop.path))
    assert "src/util.py" in project_brief(Options(cwd=shop.path, scope=("src",)))


def test_skills_lists_a_projects_own_and_prints_one(shop):
    shop.write({".vibebot/skills/answer.md": "<!-- Ours. -->\nBe terse: $task"})
    listed = [line.split(maxsplit=2) for line in shop.run("skills").stdout.splitlines()]
    assert ["answer", "project", "Ours."] in listed
    assert shop.run("skills", "answer").stdout == "<!-- Ours. -->\nBe terse: $task\n"
    assert "did you mean 'answer'" in shop.run("skills", "answr").stderr
