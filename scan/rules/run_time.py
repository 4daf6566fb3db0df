"""Rules that only running code can detect. Their detectors are in `vibebot/checks/`."""

from vibebot.scan.rule import Rule

TEST_FAILURE = Rule("test-failure")
IMPORT_FAILURE = Rule("import-failure", repair="none")
BROKEN_WIRING = Rule("broken-wiring", repair="none")
MISSING_MIGRATION = Rule("missing-migration", repair="none")
LOADING_RULES = (IMPORT_FAILURE.name, BROKEN_WIRING.name, MISSING_MIGRATION.name)
WEAKENED_TEST = Rule("weakened-test", "warning", repair="none")
UNEXECUTED_LINES = Rule("unexecuted-lines", "note", repair="none")
UNCHECKED_LINES = Rule("unchecked-lines", "note", repair="none")
