"""Works out which rows the joins of a SELECT repeat."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from tools.sql.sources import Ref, Source, ref_of, refs_in


@dataclass
class Grain:
    sources: list[Source] = field(default_factory=list)
    equalities: list[exp.EQ] = field(default_factory=list)
    optional: set[Source] = field(default_factory=set)  # joins that code wrote may leave these without a row
    apart: dict[Source, set[Source]] = field(
        default_factory=dict
    )  # sources that never share a row with the key

    def determined_by(self, given: Collection[Source]) -> set[Source]:
        """The sources that have at most one row for each row of those given."""
        known = set(given)
        while True:
            more = {source for source in self.sources if self._is_fixed(source, known)}
            more = more.union(*(self.apart.get(source, ()) for source in known))
            if more <= known:
                return known
            known |= more

    def repeats(self, refs: Sequence[Ref]) -> bool:
        """Whether the rows of this SELECT hold an expression over these columns more than once."""
        if not refs:
            return False
        if all(ref.output.repeated for ref in refs) or once_per(refs):
            return True
        return not self.determined_by({ref.source for ref in refs}) >= set(self.sources)

    def is_coarser(self, refs: Sequence[Ref], than: Sequence[Ref]) -> bool:
        """Whether one row of the first columns can go with several of the second."""
        together = [*refs, *than]
        if key := once_per(refs):
            return key != once_per(together)
        return not self.determined_by({ref.source for ref in refs}) >= {ref.source for ref in together}

    def finest(self, refs: Sequence[Ref]) -> list[Source]:
        """The sources of these columns, less those that another of them points to."""
        sources = list(dict.fromkeys(ref.source for ref in refs))
        for source in sources[::-1]:
            if source in self.determined_by([other for other in sources if other is not source]):
                sources = [other for other in sources if other is not source] or sources
        return sources

    def _is_fixed(self, source: Source, known: set[Source]) -> bool:
        fixed = {
            ref.output.name.lower()
            for equality in self.equalities
            for side, other in ((equality.left, equality.right), (equality.right, equality.left))
            if (ref := ref_of(side)) and ref.source is source
            if all(r.source in known or r.source not in self.sources for r in refs_in(other))
        }
        return any(key <= fixed for key in source.shape.keys)


def once_per(refs: Sequence[Ref]) -> exp.Column | None:
    """The id over whose rows all these columns repeat, as an order's total does in a file of lines."""
    ids = {(ref.source, ref.output.once_per) for ref in refs}
    source, name = ids.pop()
    return source.column(name) if name and not ids else None
