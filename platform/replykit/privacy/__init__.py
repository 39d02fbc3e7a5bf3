"""What keeps one customer's details from another."""
