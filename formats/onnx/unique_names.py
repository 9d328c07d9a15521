"""Names that are used once in a model."""

from collections import Counter
from collections.abc import Iterable


class UniqueNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts = Counter[str]()

    def claim(self, wish: str) -> str:
        """`wish` if it is free, and otherwise `wish_1`, `wish_2` and so on."""
        if wish in self._taken:
            return self.numbered(f"{wish}_")
        self._taken.add(wish)
        return wish

    def numbered(self, stem: str) -> str:
        while True:
            self._counts[stem] += 1
            if (name := f"{stem}{self._counts[stem]}") not in self._taken:
                return self.claim(name)
