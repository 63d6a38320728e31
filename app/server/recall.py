"""A chat client sends back only the text of earlier turns. This remembers what lay behind that text."""

from collections import OrderedDict
from hashlib import sha256

from graph.conversation import Turn, turn_of
from graph.events import Answer

KEPT_ANSWERS = 1000


class Recall:
    """With a turn's tasks and subjects, "that customer" resolves as it does on a thread."""

    def __init__(self) -> None:
        self._turns: OrderedDict[bytes, Turn] = OrderedDict()

    def keep(self, answer: Answer, reply: str) -> None:
        self._turns[_key(answer.question, reply)] = turn_of(answer)
        if len(self._turns) > KEPT_ANSWERS:
            self._turns.popitem(last=False)

    def turn(self, question: str, reply: str) -> Turn:
        known = self._turns.get(_key(question, reply))
        return known or turn_of(Answer(status="answered", question=question, answer=reply))


def _key(question: str, reply: str) -> bytes:
    return sha256(ascii((question.strip(), reply.strip())).encode()).digest()
