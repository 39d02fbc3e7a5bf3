"""Conversations as they come in: their format, their files and their splits."""
