"""Small edits of the code: to try as fixes, and to see whether the tests notice."""
