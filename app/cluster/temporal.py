"""The connection to Temporal, with a limit on every call. It is told only ids."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from hashlib import sha256

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from app.cluster.workflow import LONGEST, Finish
from app.settings import Settings
from graph.errors import ClusterError

LIMIT = timedelta(seconds=10)


class Temporal:
    client: Client  # once connected

    def __init__(self, settings: Settings, shop: str) -> None:
        self._settings = settings
        self.queue = f"storedesk-{sha256(shop.encode()).hexdigest()[:16]}"  # a worker serves one shop

    async def connect(self) -> None:
        key, namespace = self._settings.temporal_api_key, self._settings.temporal_namespace
        with self.errors(RuntimeError, ValueError):
            self.client = await Client.connect(
                self._settings.temporal or "",
                namespace=namespace,
                api_key=key.get_secret_value() if key else None,  # which also switches TLS on
                connect_timeout=LIMIT,
            )
            request = DescribeNamespaceRequest(namespace=namespace)
            await self.client.workflow_service.describe_namespace(request, timeout=LIMIT)

    async def start(self, activity: str, run: str, workflow_id: str) -> WorkflowHandle:
        """Raises WorkflowAlreadyStartedError while a workflow with this id runs."""
        with self.errors():
            started = await self.client.start_workflow(
                Finish.run,
                args=[activity, run],
                id=workflow_id,
                task_queue=self.queue,
                execution_timeout=LONGEST,
                rpc_timeout=LIMIT,
            )
        return self.client.get_workflow_handle(workflow_id, run_id=started.result_run_id)

    async def has_worker(self, handle: WorkflowHandle) -> bool:
        with self.errors():
            described = await handle.describe(rpc_timeout=LIMIT)
        waiting = PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
        return any(activity.state != waiting for activity in described.raw_description.pending_activities)

    async def stop(self, handle: WorkflowHandle) -> bool:
        """Whether there was something to stop."""
        with self.errors():
            try:
                if (await handle.describe(rpc_timeout=LIMIT)).close_time:
                    return False
                # Only a worker can act on a cancellation.
                await (handle.cancel if await self.has_worker(handle) else handle.terminate)(
                    rpc_timeout=LIMIT
                )
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
                return False
        return True

    @contextmanager
    def errors(self, *also: type[Exception]) -> Iterator[None]:
        caught: tuple[type[Exception], ...] = (RPCError, *also)
        try:
            yield
        except caught as error:
            cause = error.message.rstrip(".") if isinstance(error, RPCError) else "no connection"
            raise ClusterError(
                f"Can't use Temporal at {self._settings.temporal}: {cause}. "
                "Check that it is running, and that the STOREDESK_TEMPORAL settings are right."
            ) from error
