"""The working folder's `.env`. One that came with a shop folder could send its data anywhere."""

from pathlib import Path

from dotenv import dotenv_values, load_dotenv

from app.errors import UsageError
from app.trust import Permission, Trust, content_digest
from data.config import FILE_NAME

NAME = ".env"
ENCODING = "utf-8-sig"


def load_env_file(shop: Path, trust: Trust) -> None:
    """Into the environment, where libraries and users' tools look too. What is already set stays."""
    path = Path.cwd() / NAME
    variables = _variables_in(path)
    pending = trust.pending(working_env_permissions(shop))
    if any(variable.startswith("STOREDESK_") for variable in variables):
        trust.require(pending)
    if variables and not pending:  # an untrusted file with nothing for Storedesk is some other program's
        load_dotenv(path, encoding=ENCODING)


def working_env_permissions(shop: Path) -> list[Permission]:
    """Nothing where the working folder is not a shop's: its `.env` is then the user's own."""
    here = Path.cwd()
    return env_permissions(here) if here.is_relative_to(shop) or (here / FILE_NAME).exists() else []


def env_permissions(folder: Path) -> list[Permission]:
    if variables := _variables_in(folder / NAME):
        what = f"set {', '.join(variables)} from its {NAME}"
        return [Permission(folder, what, content_digest(folder / NAME))]
    return []


def _variables_in(path: Path) -> list[str]:
    try:
        return list(dotenv_values(path, encoding=ENCODING)) if path.is_file() else []
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
