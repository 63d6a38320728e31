"""Trains the adapter that matches questions to the sentences that answer them."""
