"""Turns the files of a shop folder into typed tables."""
