"""Builds the reader's adapter from the examples. Not installed with the package."""
