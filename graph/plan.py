"""A plan: tasks, each for one worker, with the tasks that it needs."""

from pydantic import BaseModel, field_validator

from workers.requests.request import Request


class Task(BaseModel):
    id: str
    worker: str
    task: str  # one self-contained sentence
    needs: list[str] = []
    request: Request | None = None  # the task as a type, where a reader made one


class Plan(BaseModel):
    tasks: list[Task] = []
    advice: bool = False  # the question asks what to do, so the answer ends in recommendations
    quote: bool = False  # the documents' own words would answer the question
    reply: str = ""  # with no tasks: small talk, or why the request is declined
    declined: bool = False
    remember: str = ""  # what the user asked Storedesk to keep in mind, in the user's own words
    language: str = "en"  # the question's, as an ISO 639-1 code

    @field_validator("language")
    @classmethod
    def _two_letters(cls, language: str) -> str:
        return language.strip().lower()[:2] or "en"  # models also write "en-US" and "English"
