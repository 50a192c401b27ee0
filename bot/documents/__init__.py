"""Decision records and requirements documents: their content, checks, conventions and Markdown."""
