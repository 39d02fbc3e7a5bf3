"""Bundles on disk, and their versions in MLflow."""
