"""What Storedesk keeps on disk: threads, notes, report jobs, and the folders that the user trusts."""
