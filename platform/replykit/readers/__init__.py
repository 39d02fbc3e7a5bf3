"""Help-desk exports, read into conversations."""
