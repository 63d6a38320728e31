"""Storedesk on several machines: what it keeps lives in PostgreSQL, and its work runs on Temporal."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from app.errors import UsageError

if TYPE_CHECKING:
    from asyncio import Runner

    from app.settings import Settings
    from app.store.jobs import Jobs
    from app.team import Team

EXTRA = ("psycopg", "psycopg_pool", "langgraph.checkpoint.postgres", "temporalio")


def team_for(settings: "Settings", *, here: bool = False) -> "Team":
    """The team that the settings describe. With `here`, turns run in this process even beside Temporal."""
    if not (settings.database or settings.temporal):
        from app.team import Team

        return Team(settings)
    check_setup(settings)
    if settings.temporal and not here:
        from app.cluster.client import RemoteTeam

        return RemoteTeam(settings)
    from app.cluster.team import SharedTeam

    return SharedTeam(settings)


def jobs_for(settings: "Settings") -> "Jobs":
    if not settings.temporal:
        from app.store.jobs import Jobs

        return Jobs(settings)
    check_setup(settings)
    from app.cluster.jobs import RemoteJobs

    return RemoteJobs(settings)


def runner_for(settings: "Settings") -> "Runner":
    """PostgreSQL's driver cannot use the event loop that Windows has by default."""
    import asyncio

    return asyncio.Runner(loop_factory=asyncio.SelectorEventLoop if settings.database else None)


def check_setup(settings: "Settings") -> None:
    if not settings.database:
        raise UsageError(
            "Workers on Temporal share their threads through PostgreSQL. "
            "Set STOREDESK_DATABASE too, as in postgresql://user:password@host/name."
        )
    if settings.temporal and not settings.shared:
        raise UsageError(
            "Workers on Temporal need a place for reports. "
            "Set STOREDESK_SHARED to a folder that every server and worker mounts."
        )
    if not all(map(find_spec, EXTRA)):
        raise UsageError(
            "STOREDESK_DATABASE and STOREDESK_TEMPORAL need the cluster extra. "
            "Install it in Storedesk's folder: pip install '.[cluster]'"
        )
