"""The table in docs/rules.md is generated. Run this file with Python to rewrite it.

Only the examples are written by hand, and are kept from the page.
"""

import re
from pathlib import Path

from vibebot.scan.finding import SEVERITIES
from vibebot.scan.registry import RULES

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"
TABLE = re.compile(r"^\| Rule \|.*\n(?:\|.*\n)+", re.MULTILINE)
ROW = re.compile(r"^\| `([a-z-]+)`[^|]*\| (.*?) ?\|$", re.MULTILINE)


def table(page):
    examples = dict(ROW.findall(TABLE.search(page)[0]))
    rows = ["| Rule | Example |", "|---|---|"]
    for rule in sorted(RULES.values(), key=lambda r: (SEVERITIES.index(r.severity), r.name)):
        marks = [rule.severity] * (rule.severity != "error") + ["fix"] * bool(rule.fix)
        codes = rule.noqa if len(rule.noqa) < 4 else [f"{rule.noqa[0]}...{rule.noqa[-1]}"]
        remark = f" ({', '.join([*marks, *codes])})" if marks or codes else ""
        rows.append(f"| `{rule.name}`{remark} | {examples.get(rule.name, '')} |")
    return "\n".join(rows) + "\n"


def test_the_table_is_what_the_rules_declare():
    page = PAGE.read_text(encoding="utf-8")
    assert TABLE.search(page)[0] == table(page), f"run: python {__file__}"


def test_every_rule_has_an_example():
    rows = ROW.findall(table(PAGE.read_text(encoding="utf-8")))
    assert {name for name, example in rows if example} == RULES.keys()


if __name__ == "__main__":
    text = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(TABLE.sub(lambda _: table(text), text, count=1), encoding="utf-8")
