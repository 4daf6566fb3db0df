"""A pull request's whole life, on any forge. After each step, the page says just what is so."""

import re

from tests.helpers import ORDERS, SHOP

RECEIPT = "from shop.orders import total\n\n\ndef receipt(prices):\n    return total(prices, 0)\n"
MONEY = "def is_free(price):\n    return price == 0\n"
FILES = SHOP | {"shop/receipt.py": RECEIPT, "shop/money.py": MONEY}
FILES["pyproject.toml"] = '[tool.vibebot]\nignore = ["untested-module"]\n'
LABELS = "def label(price):\n    return str(prise)\n\n\ndef unit():\n    return CURRENCY\n"
BADGE = "from shop.money import is_free\n\n\ndef badge(price):\n    return is_free(price)\n"


class Forge:
    """The steps that every forge shares. A subclass has `command`, `clone`, `folder` and `env`."""

    @property
    def head(self):
        return self.clone.git("rev-parse", "topic").strip()

    def job(self, name, *args):
        return self.command(
            name, "report.json", "--pr", self.number, *args, cwd=self.folder, env=self.env
        )

    def review_and_post(self, mode):
        self.command(
            "review", "main", mode, "--output", self.folder / "report.json", cwd=self.clone.path
        )
        done = self.job("post", "--push-suggestions")
        assert done.stderr.startswith("Left"), done.stderr

    def push(self, files):
        self.clone.commit(files).git("push", "--force", "origin", "topic")
        self.settle()

    def merge(self):
        task = f"merge pull request {self.number}"
        done = self.command("do", task, "--no-model", "--yes", cwd=self.clone.path, env=self.env)
        return done.stdout + done.stderr


def page(forge):
    """What each line comment says, by its number, once it is checked against the summary."""
    summary, said = forge.summary(), {}
    assert f"Reviewed `{forge.head[:7]}`" in summary
    for body in forge.comments():
        text = body.partition("\n\n")[2]
        state, number = re.match(r"\*\*(\w+)\D(?:.*?finding )??(\d+)\b", text).groups()
        assert int(number) not in said, "doubled"
        if state == "Fixed":
            assert f"- finding {number} " in summary.partition("Fixed since")[2]
            said[int(number)] = "fixed"
        else:
            assert text.partition("\n\n")[0] in summary
            place = re.search(rf"\[`(.+?)`\]\(\S+/{forge.head}/", text)[1]
            said[int(number)] = f"ignored {place}" if "Ignored by" in text else place
    assert len(re.findall(r"\*\*Error \d", summary)) == sum(p[:4] == "shop" for p in said.values())
    return said


def live_through(forge):
    """`forge` has the branch `topic` in its `clone`, and FILES on `main`."""
    clone = forge.clone

    def move_the_base(files):
        clone.git("switch", "main")
        clone.commit(files).git("push", "origin", "main")
        clone.git("switch", "topic")
        forge.settle()

    def after_a_review(mode="--quick"):
        forge.review_and_post(mode)
        return page(forge)

    def apply(command):
        reply = forge.say("maintainer", command)
        clone.git("pull", "--ff-only", "origin", "topic")
        forge.settle()
        return reply

    # Open: a half-done rename, a typo, and a name that only the team can explain.
    renamed = ORDERS.replace("def total", "def order_total")
    forge.open({"shop/orders.py": renamed, "shop/labels.py": LABELS, "shop/badge.py": BADGE})
    said = after_a_review()
    rename, typo, unknown = map(
        {place: number for number, place in said.items()}.get,
        ("shop/orders.py:1", "shop/labels.py:2", "shop/labels.py:6"),
    )
    assert sorted(said) == sorted([rename, typo, unknown]) == [1, 2, 3]
    assert "3 errors to fix before merging" in forge.summary()
    assert "This breaks 2 places" in forge.summary()

    forge.push({"shop/labels.py": f'"""Labels."""\n\n\n{LABELS}'})
    said |= {typo: "shop/labels.py:5", unknown: "shop/labels.py:9"}
    assert after_a_review() == said

    clone.git("mv", "shop/labels.py", "shop/tags.py")
    forge.push({})
    said |= {typo: "shop/tags.py:5", unknown: "shop/tags.py:9"}
    assert after_a_review() == said
    assert "Fixed" not in forge.summary()

    move_the_base({"shop/orders.py": ORDERS + "\n\nRATE = 0.2\n"})
    clone.git("rebase", "main")
    forge.push({})
    assert after_a_review() == said

    command = f"/vibebot ignore {unknown} Set by the @launcher"
    assert "only someone who may write" in forge.say("stranger", command)
    assert "Ignoring" in forge.say("maintainer", command)
    said[unknown] = "ignored shop/tags.py:9"
    assert after_a_review() == said
    assert re.search(r"Ignored by \S+: Set by the @.launcher", forge.summary())
    assert forge.job("verdict").returncode == 1

    assert apply(f"/vibebot apply {typo}").startswith("Applied 1 suggestion")
    assert "str(price)" in clone.read("shop/tags.py") and clone.read("shop/receipt.py") == RECEIPT
    said[typo] = "fixed"
    assert after_a_review() == said

    # The base takes away what the branch has begun to use.
    move_the_base({"shop/money.py": ""})
    said[4] = "shop/badge.py:1"
    assert after_a_review() == said
    assert f"merged with {clone.git('rev-parse', 'main')[:7]}" in forge.summary()
    assert "is not clean" in forge.merge()

    assert apply("/vibebot apply").startswith("Applied 1 suggestion")
    forge.push({"shop/badge.py": None})
    said |= {rename: "fixed", 4: "fixed"}
    assert after_a_review("--no-model") == said
    assert forge.job("verdict").returncode == 0

    assert clone.git("ls-remote", "origin", "refs/heads/vibebot/*")
    assert "is merged into main" in forge.merge()
    assert not clone.git("ls-remote", "origin", "refs/heads/vibebot/*")
