"""Training the stance head: `python -m convrec.understanding.training --help`."""
