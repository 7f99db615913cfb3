"""Training policies against the batched simulator."""
