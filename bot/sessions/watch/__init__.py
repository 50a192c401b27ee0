"""The drift watch: polling a repository's default branch, and alerting a channel when the code leaves a decision."""
