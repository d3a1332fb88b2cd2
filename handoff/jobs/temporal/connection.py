"""Reaching Temporal, and the store that a run's machines share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from handoff.errors import HandoffError, InputError
from handoff.memory.db.address import locate
from handoff.memory.db.database import Database
from handoff.memory.log.stream import Access
from handoff.settings import setting

DEFAULT_QUEUE = "handoff"


@dataclass(frozen=True)
class Queue:
    """A task queue, and a connection to its server."""

    client: Client
    name: str

    async def has_workers(self) -> bool:
        """True also where the server will not say."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.name),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        try:
            return bool((await self.client.workflow_service.describe_task_queue(request)).pollers)
        except RPCError:
            return True

    def call_for_workers(self) -> str:
        address = self.client.service_client.config.target_host
        return (
            f"No worker is taking work from the task queue {self.name}. Runs wait until you start one: "
            f"handoff worker --temporal {address} --task-queue {self.name} --db URL"
        )


async def connect(address: str, task_queue: str | None = None) -> Queue:
    """The namespace, TLS and API key come from Temporal's own variables and profile file."""
    if "://" in address or "@" in address or not address.rpartition(":")[2].isdecimal():
        raise InputError("Give --temporal as HOST:PORT, such as localhost:7233.")
    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError) as error:
        raise InputError(
            f"Cannot read the TEMPORAL_ settings: {describe_error(error)}. Correct them."
        ) from None
    config["target_host"] = address
    # By default, workers describe their machine to the server, and the SDK prints its own log.
    runtime = Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)
    try:
        client = await Client.connect(**config, runtime=runtime)
    except (RuntimeError, ValueError) as error:
        raise HandoffError(
            f"Cannot reach Temporal at {address} ({describe_error(error)}). "
            "Check that it is running, and the TEMPORAL_ settings."
        ) from None
    return Queue(client, task_queue or setting("task_queue") or DEFAULT_QUEUE)


@contextmanager
def explain_rpc_errors() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        kind = InputError if error.status == RPCStatusCode.INVALID_ARGUMENT else HandoffError
        cure = "Check the options and the TEMPORAL_ settings."
        raise kind(f"Temporal refused or failed: {describe_error(error)}. {cure}") from None


@contextmanager
def shared_store(db: str | None) -> Iterator[Access]:
    if locate(db).get_backend_name() != "postgresql":  # SQLite is not safe on a network's disk.
        raise InputError(
            "A run on Temporal needs a store that every machine shares. Give --db postgresql://USER@HOST/NAME."
        )
    database = Database(db)
    try:
        yield Access(database)
    finally:
        database.close()


def describe_error(error: Exception) -> str:
    said = str(error).partition(": Status {")[0]  # The rest is a dump of gRPC's reply.
    return " ".join(said.split())[:200].rstrip(". ")
