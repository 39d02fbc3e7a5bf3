"""Scoring suggestions against what was really said."""
