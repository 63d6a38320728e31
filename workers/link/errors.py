"""Why a request could not be linked."""

from collections.abc import Sequence

from pydantic import BaseModel

from data.errors import ShopError
from workers.requests.request import Request, rewritten

UNKNOWN_THAT = "I can't tell what “that” means here. Name it, and ask again."


class Unlinked(ShopError):
    """The shop lacks something that the request needs. The message names it, for the user."""

    def __init__(self, message: str, words: str = "") -> None:
        super().__init__(message)
        self.words = words  # the quoted words that found nothing, if that is the cause


class Ambiguous(Unlinked):
    """A part of the request links in several ways. Each choice is a label, and what replaces that part."""

    def __init__(self, question: str, part: BaseModel, choices: Sequence[tuple[str, BaseModel]]) -> None:
        super().__init__(f"{question} {'; or '.join(label for label, _ in choices)}?")
        self.question, self.part, self.choices = question, part, choices

    def readings(self, requests: Sequence[Request]) -> list[tuple[str, list[Request]]]:
        """The requests as each choice would have them."""

        def chosen(request: Request, part: BaseModel) -> Request:
            if isinstance(part, Request) and request == self.part:
                return part
            if isinstance(part, Request) and isinstance(self.part, Request):  # its period is in doubt
                is_meant = request.period == self.part.period != part.period
                return request.but(period=part.period, versus=part.versus) if is_meant else request
            return rewritten(request, self.part, part)

        return [(label, [chosen(request, part) for request in requests]) for label, part in self.choices]
