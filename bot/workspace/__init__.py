"""A session's checkouts, its access to them, and what is installed in them."""
