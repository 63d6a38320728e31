"""A plan: tasks, each for one worker, with the tasks that it needs."""

from pydantic import BaseModel, field_validator

from workers.requests.request import Request


class Task(BaseModel):
    id: str
    worker: str
    task: str  # one self-contained sentence
    needs: list[str] = []
    request: Request | None = None  # the task as a type, where a reader made one
    optional: bool = False  # background: the answer is whole without it


class Option(BaseModel):
    """One reading that a question back offers. Its number or its label, as the next message, picks it."""

    label: str
    requests: list[Request] = []
    settles: str = ""  # the catalogue's doubt that its label answers


class Plan(BaseModel):
    tasks: list[Task] = []
    advice: bool = False  # the question asks what to do, so the answer ends in recommendations
    explain: bool = False  # the results need interpreting, so a model words them
    quote: bool = False  # the documents' own words would answer the question
    draft: bool = False  # the answer ends in a reply for the customer
    requests: list[Request] = []  # what was read, for a follow-up to edit
    reply: str = ""  # with no tasks: small talk, a question back, or why the request is declined
    remarks: str = ""  # by code, on the steps that need no worker; shown beside any result
    options: list[Option] = []
    declined: bool = False
    remember: str = ""  # what the user asked Storedesk to keep in mind, in the user's own words
    forget: list[str] = []  # the notes to drop
    language: str = "en"  # the question's, as an ISO 639-1 code

    @field_validator("language")
    @classmethod
    def _two_letters(cls, language: str) -> str:
        return language.strip().lower()[:2] or "en"  # models also write "en-US" and "English"
