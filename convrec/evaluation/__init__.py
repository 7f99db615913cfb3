"""Simulated users, and the measures of how a policy fares with them."""
