"""Whole conversations, played against the real server, for the demo and the pictures in the docs."""
