"""Rules that only running code can detect. Their detectors are in `vibebot/checks/`."""

from vibebot.scan.rule import Rule

TEST_FAILURE = Rule("test-failure")
MISSING_MIGRATION = Rule("missing-migration", repair="none")
WEAKENED_TEST = Rule("weakened-test", "warning", repair="none")
UNEXECUTED_LINES = Rule("unexecuted-lines", "note", repair="none")
