"""What the model is sent, and how that is kept within its window."""
