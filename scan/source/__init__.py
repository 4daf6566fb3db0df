"""Files and their text: snapshots, the change between two, edits, and projects."""
