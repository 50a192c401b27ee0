"""Who must sign a draft, their signatures, and concerns."""
