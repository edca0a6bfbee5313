"""Results as tables, plots and a web page."""
