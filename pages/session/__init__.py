"""What a visitor has chosen, and what the server allows."""
