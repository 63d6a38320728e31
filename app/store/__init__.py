"""What Storedesk keeps on disk: threads, notes and report jobs."""
