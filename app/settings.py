"""Every setting, typed and explained. Each is STOREDESK_<NAME> in the environment or in `.env`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from app.env_file import load_env_file
from app.errors import UsageError
from app.trust import Trust

PREFIX = "STOREDESK_"
ROLE_PREFIX = f"{PREFIX}MODEL_"
SAMPLE_SHOP = Path(__file__).parent.parent / "data" / "sample"

# Variables that other programs read too keep their usual names.
USUAL_NAMES = {
    "openai_base_url": "OPENAI_BASE_URL",
    "openai_api_key": "OPENAI_API_KEY",
}


class Settings(BaseModel):
    """`Settings(...)` holds only what it is given; `Settings.load()` reads the environment too."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, hide_input_in_errors=True)

    shop: Path = Field(SAMPLE_SHOP, description="The folder of tables and documents.")
    home: Path = Field(
        default_factory=lambda: user_data_path("storedesk", appauthor=False),
        description="Where indexes, caches, threads and reports are kept.",
    )
    model: str | None = Field(None, description="openai:NAME, local:PATH or local:HUB_REPO. Unset: embedded.")
    role_models: dict[str, str] = Field({}, description="A model for the planner, the synthesis or a worker.")
    embeddings: str | None = Field(None, description="The embedding model, written like `model`.")
    openai_base_url: str | None = Field(None, description="The endpoint of every openai:NAME model.")
    openai_api_key: SecretStr | None = Field(None, description="That endpoint's key.")
    guided: bool | None = Field(None, description="Hold the model to grammars. Unset: if small and embedded.")
    context: int | None = Field(None, ge=512, description="The model's context, in tokens.")
    timeout: float | None = Field(None, gt=0, allow_inf_nan=False, description="Seconds for one model call.")
    search: str | None = Field(None, description="ddgs, tavily, brave or a SearXNG address. Unset: off.")
    token: SecretStr | None = Field(None, description="The bearer token that `serve` requires.")
    cache_replies: bool = Field(False, description="Reuse the reply to a prompt that was sent before.")
    database: SecretStr | None = Field(None, description="A PostgreSQL address, for threads and notes.")
    temporal: str | None = Field(None, description="Temporal's HOST:PORT, where workers take their work.")
    temporal_namespace: str = Field("default", description="The namespace there.")
    temporal_api_key: SecretStr | None = Field(None, description="Its key. Setting one switches TLS on.")
    shared: Path | None = Field(None, description="A folder that all servers and workers mount.")

    @field_validator("shop", "home", "shared")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @classmethod
    def load(cls, shop: Path | str | None = None, **overrides: Any) -> Self:
        """Arguments come first, then the environment, then the working folder's `.env`."""
        before = cls.from_environment(shop, **overrides)
        load_env_file(before.shop, Trust(before.home))
        return cls.from_environment(shop, **overrides)

    @classmethod
    def from_environment(cls, shop: Path | str | None = None, **overrides: Any) -> Self:
        given = overrides | ({"shop": shop} if shop else {})
        try:
            return cls.model_validate(_values_in(os.environ) | given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(f"{variable_for(str(problem['loc'][0]))}: {problem['msg']}.") from None

    def model_for(self, role: str, own: str | None = None) -> str | None:
        """`own` is the model that shop.toml gives a worker."""
        return self.role_models.get(role.lower().replace("-", "_")) or own or self.model


def variable_for(setting: str) -> str:
    return USUAL_NAMES.get(setting, PREFIX + setting.upper())


def _values_in(environment: Mapping[str, str]) -> dict[str, Any]:
    given = {variable: value.strip() for variable, value in environment.items() if value.strip()}
    # Not the shop: a `.env` could then name its own folder, and so pass for the user's.
    names = [name for name in Settings.model_fields if name != "shop"]
    values = {name: given[variable_for(name)] for name in names if variable_for(name) in given}
    role_models = {
        variable.removeprefix(ROLE_PREFIX).lower(): value
        for variable, value in given.items()
        if variable.startswith(ROLE_PREFIX)
    }
    return values | {"role_models": role_models}
