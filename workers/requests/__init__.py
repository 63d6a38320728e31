"""Requests: what a message asks for, as a type, as text and as a grammar. training/LANGUAGE.md explains."""
