"""The dashboard: statistics over time, as one HTML file that loads nothing."""
