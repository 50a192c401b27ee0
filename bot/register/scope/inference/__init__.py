"""Inferring what a record governs from its words, the repository's paths and its code. No model is asked."""
