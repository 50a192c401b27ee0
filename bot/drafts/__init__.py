"""What a draft takes from its session's log: decisions, quotations and its destination."""
