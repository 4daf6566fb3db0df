"""Conversations, in a terminal or in an editor's chat."""
