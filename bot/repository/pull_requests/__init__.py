"""Publishing a branch, opening its pull request, and reading its review."""
