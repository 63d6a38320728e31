"""The rules in a shop's documents, and what they mean for one order."""
