"""The repair benchmark: real diffs, each with its base and a test that it breaks."""
