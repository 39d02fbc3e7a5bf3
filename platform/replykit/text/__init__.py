"""Words, tokens, and the way back from tokens to a written reply."""
