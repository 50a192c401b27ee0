"""The trial of the review of pull requests, on changes that were really merged and on planted breaches."""
