"""Answering queries from a bundle."""
