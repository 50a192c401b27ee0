"""What a survey reads: the commits behind a decision, and what earlier surveys have settled."""
