import random

from tests.helpers import change
from vibebot.scan.index.import_graph import import_graph, reached, reaching, walk


def random_project(chance):
    names = [f"m{n}" for n in range(12)]
    forms = ("import {}\n", "import {}\n", "def f():\n    import {}\n")
    files = {
        f"{name}.py": "".join(chance.choice(forms).format(m) for m in chance.sample(names, 2))
        for name in names
    }
    return change({}, files).head


def test_a_knot_is_the_files_that_lead_to_each_other():
    chance, sizes = random.Random(3), set()
    for _ in range(40):
        codebase = random_project(chance)
        graph = import_graph(codebase)
        below = {path: walk(codebase, [path], graph.edges) for path in codebase.modules}
        for path in chance.sample(codebase.modules, 12):
            assert graph.knot(path) == {file for file in below[path] if path in below[file]}
            sizes.add(len(graph.knot(path)))
    assert len(sizes) > 5


def test_one_walk_back_agrees_with_a_walk_from_each_file():
    chance = random.Random(4)
    for _ in range(40):
        codebase = random_project(chance)
        paths = chance.sample(codebase.modules, 5)
        expected = {path for path in paths if "m0.py" in reached(codebase, [path])}
        assert reaching(codebase, paths, ["m0.py"]) == expected


def test_a_route_is_the_shortest():
    files = {"a.py": "import b, c", "b.py": "import c", "c.py": "import d", "d.py": ""}
    graph = import_graph(change({}, files).head)
    assert graph.route("a.py", "d.py") == ["a.py", "c.py", "d.py"]
    assert graph.route("d.py", "a.py") == []
