"""What every way in shows of a shop or a result, beside answers: the check, the brief, receipts and files."""
