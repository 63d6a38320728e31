"""The ways in: command line, web page and APIs, with the settings and the Team behind them."""
