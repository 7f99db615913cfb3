"""The belief tracker: from words to feedback."""
