"""Finding the conversations that are most like the one at hand."""
