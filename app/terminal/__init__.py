"""Storedesk at a terminal: the chat loop, progress, approvals, and answers as text."""
