"""Pick the skills that advise on a subject, by the keywords in their opening comments."""

import re

from vibebot.model.skills import Skill, Skills

MAX_ADVICE = 2


def keywords(skill: Skill) -> list[str]:
    """A skill's keywords, from an opening comment that ends like `Keywords: http, url.`"""
    return re.findall(r"[^\s,.]+", skill.summary.lower().partition("keywords:")[2])


def advice(skills: Skills, task: str) -> str:
    """The text of the skills whose keywords the task has. The project's own are preferred."""
    words = set(re.findall(r"[^\W_]+", task.lower()))
    words |= {word.removesuffix("s") for word in words}
    hits = {skill: len(words.intersection(keywords(skill))) for skill in skills.list()}
    ranked = sorted(filter(hits.get, hits), key=lambda s: (not s.from_project, -hits[s]))
    return "\n\n".join(skill.text for skill in ranked[:MAX_ADVICE])
