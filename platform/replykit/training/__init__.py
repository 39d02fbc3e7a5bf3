"""The training loop, in plain torch."""
