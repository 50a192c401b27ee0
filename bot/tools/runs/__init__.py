"""Tools that change a checkout, run commands and manage tasks."""
