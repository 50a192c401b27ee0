"""Tools that read: code, history, records, memory, links and pages."""
