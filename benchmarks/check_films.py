"""How well the built-in catalog's facts agree with another film table.

    python benchmarks/check_films.py films.csv.gz [--list]

The table needs title, year, director, cast and runtime_min, with | between names.
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path

from rapidfuzz import fuzz

from convrec.catalog.sources import read_table
from convrec.language.words import words
from convrec_data import FILMS

Film = dict[str, str]
RUNTIME_SLACK = 5


def title_keys(title: str) -> set[str]:
    """The title and each alternative in brackets, without articles."""
    parts = (words(part.removeprefix("a.k.a.")) for part in re.split(r"[()]", title))
    return {"".join(word for word in part if word not in ("the", "a", "an")) for part in parts if part}


def shared_names(ours: str, theirs: str) -> int:
    """Spellings and the order of given name and surname may differ."""
    mine, others = ([" ".join(words(name)) for name in names.split("|") if name] for names in (ours, theirs))
    return sum(any(fuzz.token_set_ratio(name, other) >= 80 for other in others) for name in mine)


def agreements(ours: Film, theirs: Film) -> dict[str, bool]:
    checks = {"year": ours["year"] == theirs["year"]}
    for field in ("director", "cast"):
        if ours[field] and theirs[field]:
            checks[field] = shared_names(ours[field], theirs[field]) > 0
    if theirs["runtime_min"]:
        checks["runtime_min"] = abs(int(ours["runtime_min"]) - float(theirs["runtime_min"])) <= RUNTIME_SLACK
    return checks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--list", action="store_true", help="print each disagreement")
    options = parser.parse_args()

    by_title = defaultdict(list)
    for film in read_table(options.reference).cells.iter_rows(named=True):
        for key in title_keys(film["title"]):
            by_title[key].append(film)
    films, compared, agreed = read_table(FILMS).cells.to_dicts(), Counter(), Counter()
    for film in films:
        namesakes = [other for key in sorted(title_keys(film["title"])) for other in by_title[key] if other["year"]]
        # A namesake is the same film if it is from about the same year, or has the same director and an actor.
        same = [
            other
            for other in namesakes
            if abs(int(other["year"]) - int(film["year"])) <= 1
            or (shared_names(film["director"], other["director"]) and shared_names(film["cast"], other["cast"]))
        ]
        if not same:
            continue
        match = max(same, key=lambda other: sum(agreements(film, other).values()))
        for field, agrees in agreements(film, match).items():
            compared[field] += 1
            agreed[field] += agrees
            if options.list and not agrees:
                print(f"{film['id']}, {field}: {film[field]} against {match[field]}")
        if match["cast"]:
            compared["actors"] += len(film["cast"].split("|"))
            agreed["actors"] += shared_names(film["cast"], match["cast"])

    print(f"{compared['year']:,} of {len(films):,} films are in the reference")
    for field, count in compared.items():
        print(f"{field:<12}{agreed[field]:>6,} of {count:<6,}{agreed[field] / count:.1%}")


if __name__ == "__main__":
    main()
