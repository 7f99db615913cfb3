"""Conversations in a database, through SQLAlchemy."""
