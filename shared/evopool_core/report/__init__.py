"""What a run has found, in words and charts: for the report, the dashboard and `plot()`."""
