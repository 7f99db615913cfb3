"""The turn, and the replies."""
