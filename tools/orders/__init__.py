"""One order: finding it, reading it from every table that knows it, and wording what is asked of it."""
