"""Split a file that holds many decisions into its entries: headings, items and the rows of tables."""
