"""Simulated users as batched tensor code, and the measures of how a policy fares with them."""
