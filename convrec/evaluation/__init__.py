"""Trying a bot on simulated users: evaluating its policies, and training them."""
