"""The report's charts as a plotly figure, for `plot()`."""
