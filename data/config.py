"""shop.toml: every key, and a clear message for every mistake."""

import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import parse_qs, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from data.errors import ShopError
from data.names import suggestion

FILE_NAME = "shop.toml"
MAX_BYTES = 1_000_000

Text = Annotated[str, Field(min_length=1)]
PythonName = Annotated[str, Field(pattern=r"^.+\.py:\w+$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class OrdersConfig(Section):
    table: Text | None = None
    id: Text | None = None
    date: Text | None = None


class FieldConfig(Section):
    sql: Text
    where: Text | None = None
    about: str = ""
    synonyms: list[Text] = []
    clause: Text | None = None  # "returns.md > Return window"
    clause_text: str = ""

    @model_validator(mode="after")
    def _text_has_a_clause(self) -> Self:
        if self.clause_text and not self.clause:
            raise ValueError('clause_text needs its source, as in clause = "returns.md > Return window"')
        return self


class MeasureConfig(Section):
    sql: Text
    about: str = ""
    synonyms: list[Text] = []
    unit: Literal["", "currency", "%", "days"] = ""


class TableConfig(Section):
    encoding: Text | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    url: Text | None = None
    table: Text | None = None  # its name in the database, if that differs: "orders" or "sales.orders"
    password_env: Text | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError('unknown encoding. Common ones are "utf-8", "cp1252" and "cp949"') from None
        return encoding

    @field_validator("url")
    @classmethod
    def _no_password(cls, url: str) -> str:
        address = urlsplit(url)
        login = url.partition("://")[2].rpartition("@")[0]  # urlsplit misses a password with / or # in it
        if address.password or "password" in parse_qs(address.query) or ":" in login:
            raise ValueError("take the password out, and name its environment variable in password_env")
        return url

    @model_validator(mode="after")
    def _database_keys_have_a_url(self) -> Self:
        if (self.table or self.password_env) and not self.url:
            raise ValueError("table and password_env need a database url")
        return self


class McpConfig(Section):
    command: list[Text] | None = None
    url: Text | None = None
    tools: list[Text] = []  # empty for all of the server's tools
    env: list[Text] = []  # the environment variables that the command is given
    token_env: Text | None = None  # the variable that holds the url's bearer token

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


class WorkerConfig(Section):
    description: Text | None = None
    rules: str | None = None
    enabled: bool = True
    model: Text | None = None
    tool: list[PythonName] = []
    mcp: McpConfig | None = None
    read_only: bool | list[Text] = False  # all of its tools, or those named, run without approval
    result: PythonName | None = None
    read: list[Text] | None = None
    write: list[Text] | None = None

    @field_validator("tool", mode="before")
    @classmethod
    def _one_or_several(cls, tool: object) -> object:
        return [tool] if isinstance(tool, str) else tool


class ShopConfig(Section):
    name: Text | None = None
    currency: Text | None = None
    today: date | None = None
    notes: str = ""
    joins: list[Text] = []
    orders: OrdersConfig | None = None
    fields: dict[Text, FieldConfig] = {}
    roles: dict[Text, str] = {}  # "table.column", a field's name, or "" for none
    tables: dict[Text, TableConfig] = {}
    measures: dict[Text, MeasureConfig] = {}
    workers: dict[Text, WorkerConfig] = {}

    @field_validator("today", mode="before")
    @classmethod
    def _quoted_or_not(cls, today: object) -> object:
        return date.fromisoformat(today) if isinstance(today, str) else today

    @property
    def needs_trust(self) -> list[str]:
        """The code that this folder would run and the servers that it would reach, one line each."""
        needs = [f"read table {name} from {table.url}" for name, table in self.tables.items() if table.url]
        needs += [
            f"send the password in ${table.password_env} to {table.url}"
            for table in self.tables.values()
            if table.password_env
        ]
        for worker in self.workers.values():
            if worker.enabled:
                needs += [f"run {code}" for code in (*worker.tool, worker.result) if code]
                if worker.mcp:
                    command = " ".join(worker.mcp.command or ())
                    needs.append(f"run {command}" if command else f"reach {worker.mcp.url}")
                    secrets = filter(None, [*worker.mcp.env, worker.mcp.token_env])
                    needs += [f"give ${secret} to {command or worker.mcp.url}" for secret in secrets]
                if worker.model:
                    needs.append(f"use the model {worker.model}")
        return list(dict.fromkeys(needs))


def load_config(folder: Path) -> ShopConfig:
    path = folder / FILE_NAME
    if not path.is_file():
        return ShopConfig()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ShopError(f"{FILE_NAME} is larger than the limit of {MAX_BYTES:,} bytes. Shorten it.")
        return ShopConfig.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise ShopError("\n".join(_explain(mistake) for mistake in error.errors()[:10])) from None
    except UnicodeDecodeError:
        raise ShopError(f"{FILE_NAME} is not in UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ShopError(f"{FILE_NAME} is not valid TOML: {error}. Correct it and try again.") from None
    except OSError as error:
        raise ShopError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def _explain(mistake: Mapping[str, Any]) -> str:
    """Names the key and what is wrong with it, but never its value, which may be a secret."""
    location = [str(part) for part in mistake["loc"]]
    if mistake["type"] == "extra_forbidden":
        reason = f"unknown key. {suggestion(location[-1], _keys_at(location[:-1]))}"
    else:
        reason = {
            "missing": "this key is required.",
            "string_pattern_mismatch": 'write it as "file.py:name".',
            "model_type": "this should be a section with keys of its own.",
        }.get(mistake["type"], mistake["msg"].removeprefix("Value error, ") + ".")
    return f"{FILE_NAME}: {'.'.join(location)}: {reason}"


def _keys_at(location: list[str]) -> list[str]:
    section: type[BaseModel] = ShopConfig
    parts = iter(location)
    for part in parts:
        annotation = section.model_fields[part].annotation
        if getattr(annotation, "__origin__", None) is dict:
            next(parts, None)  # the user's own name for a field, table or worker
        section = next(a for a in get_args(annotation) if isinstance(a, type) and issubclass(a, BaseModel))
    return list(section.model_fields)
