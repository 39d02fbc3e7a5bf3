"""The one way from text to tensors."""
