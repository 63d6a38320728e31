"""The receipts check, which stands between a model's words and the user. `claims` runs all its steps."""
