"""What can go wrong with a turn. Each message names the cause and the next step."""

from data.errors import ShopError


class RequestError(ShopError):
    """The question, the worker's name, the thread's name or a decision cannot be used."""


class NotFoundError(RequestError):
    """The shop has no thread or job of that name."""


class StalePauseError(RequestError):
    """A decision names a pause that is not the one waiting."""


class ThreadBusyError(ShopError):
    """Another turn is running on this thread."""


class StorageError(ShopError):
    """A thread or the remembered notes cannot be read or saved."""


class ClusterError(StorageError):
    """PostgreSQL, Temporal or a worker is not available."""
