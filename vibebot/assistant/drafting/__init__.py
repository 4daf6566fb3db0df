"""What the tasks that ask a model share: prompts, excerpts, splicing and the vetting of tests."""
