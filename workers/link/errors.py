"""Why a request could not be linked."""

from collections.abc import Sequence

from pydantic import BaseModel

from data.errors import ShopError


class Unlinked(ShopError):
    """The shop lacks something that the request needs. The message names it, for the user."""

    def __init__(self, message: str, words: str = "") -> None:
        super().__init__(message)
        self.words = words  # the quoted words that found nothing, if that is the cause


class Ambiguous(Unlinked):
    """A part of the request ties in several ways. Each choice is a label, and what replaces that part."""

    def __init__(self, question: str, part: BaseModel, choices: Sequence[tuple[str, BaseModel]]) -> None:
        super().__init__(f"{question} {'; or '.join(label for label, _ in choices)}?")
        self.question, self.part, self.choices = question, part, choices
