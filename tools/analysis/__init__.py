"""Answers linked requests: one query builder, the analyses built on it, and their plain replies."""
