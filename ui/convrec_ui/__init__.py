"""The command line and the web page: thin adapters, with no dialogue logic."""
