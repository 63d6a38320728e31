"""What a shop's columns mean: their roles, and the measures defined over those."""
