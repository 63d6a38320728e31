"""`python -m training.plain_words` counts which words the examples leave unquoted, for the coverage check.

A word that is nearly always left unquoted is plain: "month", "please". One that the reader never met
unquoted may be something that it dropped.
"""

import re
import textwrap
from collections import Counter
from pathlib import Path
from random import Random

from training import bank
from workers.link.words import stems

TARGET = Path(__file__).parents[1] / "workers" / "link" / "plain_words.txt"
FEWEST, LEAST_SHARE = 3, 0.7
_READ_WORD_BY_WORD = ("show", "list", "share", "why", "themes", "restock", "overview", "advise", "together")


def main() -> None:
    rng, said, unquoted = Random(0), Counter[str](), Counter[str]()
    for example in (each.filled(rng) for each in bank.read() if each.message):
        if all(step.startswith(_READ_WORD_BY_WORD) for step in example.steps.split(" ; ")):
            words = {word for word in stems(example.message) if word.isalpha()}
            said.update(words)
            unquoted.update(words - set(stems(" ".join(re.findall(r'"([^"]*)"', example.steps)))))
    plain = {word for word, count in unquoted.items() if count >= max(FEWEST, LEAST_SHARE * said[word])}
    met = {word for word, count in unquoted.items() if count >= said[word] / 4} - plain
    TARGET.write_text("\n\n".join(textwrap.fill(" ".join(sorted(w)), 110) for w in (plain, met)) + "\n")
    print(f"{len(plain):,} plain words, and {len(met):,} more that were met")


if __name__ == "__main__":
    main()
