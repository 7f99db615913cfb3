"""The built-in catalog: about a thousand well-known films, model-written. README.md beside it has the details."""

from pathlib import Path

FILMS = Path(__file__).with_name("films.csv")
