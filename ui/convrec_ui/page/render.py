"""A conversation as HTML. Jinja escapes every value, so people's text and the catalog's stay text."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

ASSETS = Path(__file__).with_name("assets")
TURNS_WITH_CARDS = 12
"""Earlier turns list only their items' titles, which keeps a long conversation light."""
Json = dict[str, Any]


class Renderer:
    def __init__(self, welcome: Json) -> None:
        self._welcome, self.title = welcome, f"Find your next {welcome['noun']}"
        self._templates = Environment(
            loader=FileSystemLoader(ASSETS),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def header(self) -> str:
        return self._render("header.html", title=self.title)

    def notice(self, problem: str) -> str:
        return self._render("notice.html", problem=problem)

    def all(self, messages: list[Json]) -> tuple[str, str, str]:
        """The transcript, the side panel and the plots."""
        turns = list(zip(messages[::2], messages[1::2], strict=True))
        latest = messages[-1] if messages else {"matches": self._welcome["matches"], "understood": [], "state": {}}
        # A reply that decides nothing leaves the plots as they were, unless it started a new search.
        decided = (
            reply["insight"] for _, reply in reversed(turns) if reply["insight"] or reply["state"] != latest["state"]
        )
        return (
            self._render("transcript.html", turns=turns, state=latest["state"], with_cards=TURNS_WITH_CARDS),
            self._render("panel.html", reply=latest),
            self._render("plots.html", insight=next(decided, None)),
        )

    def _render(self, name: str, **values: Any) -> str:
        return self._templates.get_template(name).render(welcome=self._welcome, **values)
