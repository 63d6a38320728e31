"""Ties a request's quoted words to one shop's columns, values, measures and dates."""
