"""Keeping some of a stream, in memory that doesn't grow with it."""

import heapq
import random
from collections import Counter

MOST_COUNTED = 20_000


class Sample[T]:
    """All, in order, or a random sample if there are more than `size`. The same stream gives the same sample."""

    def __init__(self, size: int) -> None:
        self._size, self._added, self._luck = size, 0, random.Random(0)
        self.members: list[T] = []

    def add(self, member: T) -> None:
        if self._added < self._size:
            self.members.append(member)
        elif (place := self._luck.randint(0, self._added)) < self._size:
            self.members[place] = member
        self._added += 1


class Worst[T]:
    """The highest scoring. Of equals, the first."""

    def __init__(self, size: int) -> None:
        self._size, self._added, self._heap = size, 0, list[tuple[float, int, T]]()

    def add(self, score: float, member: T) -> None:
        self._added += 1
        (heapq.heappush if len(self._heap) < self._size else heapq.heappushpop)(
            self._heap, (score, -self._added, member)
        )

    def all(self) -> list[T]:
        return [member for _, _, member in sorted(self._heap, key=lambda entry: entry[:2], reverse=True)]


class Commonest:
    """Phrases, whatever their case, each with an example. Past `MOST_COUNTED` of them, the rarer half is forgotten."""

    def __init__(self) -> None:
        self._counts, self._first = Counter[str](), dict[str, tuple[str, str]]()

    def add(self, examples: dict[str, str]) -> None:
        """One conversation's phrases, each with the message that it came in."""
        by_key = {" ".join(text.casefold().split())[:200]: (text[:200], said[:200]) for text, said in examples.items()}
        self._counts.update(by_key.keys())
        for key, example in by_key.items():
            self._first.setdefault(key, example)
        if len(self._counts) > MOST_COUNTED:
            self._counts = Counter(dict(self._counts.most_common(MOST_COUNTED // 2)))
            self._first = {key: self._first[key] for key in self._counts}

    def top(self, count: int) -> list[dict[str, object]]:
        return [
            {"text": self._first[key][0], "conversations": times, "example": self._first[key][1]}
            for key, times in self._counts.most_common(count)
        ]
