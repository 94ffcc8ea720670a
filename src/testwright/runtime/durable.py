"""Carries the steps of one run through DBOS, which remembers the finished ones."""

import contextlib
import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowHandle

from testwright.records.plan import Plan, Step, with_outputs

Perform = Callable[[Step, dict[str, Any]], Any]

# DBOS resumes only what its own application version began, so this is not the release's number.
_APPLICATION_VERSION = "1"
_POLL_SECONDS = 0.1


def run_steps(engine: sa.Engine, run_id: str, plan: Plan, perform: Perform) -> Any:
    """Call `perform` for each step that has not yet finished, and return the last output.

    The caller must own the run. DBOS is a singleton, so a process has one run at a time.
    """

    def checkpoint(step: Step, outputs: dict[int, Any]) -> str:
        # As ASCII, because DBOS cannot store text that holds undecodable bytes.
        return json.dumps(perform(step, with_outputs(step.input, outputs)))

    @DBOS.workflow(name="plan", max_recovery_attempts=None)
    def workflow() -> str:
        outputs: dict[int, Any] = {}
        for step in plan.steps:
            output = DBOS.run_step({"name": step.tool}, checkpoint, step, outputs)
            outputs[step.step_number] = json.loads(output)
        return output

    # Only this process listens here, so no other takes the run, and this one takes no other.
    queue = f"run-{run_id}"
    with _launched(engine, queue):
        handle: WorkflowHandle[str]
        if status := DBOS.get_workflow_status(run_id):
            handle = _take_up(run_id, queue, failed=status.status == "ERROR")
        else:
            with SetWorkflowID(run_id):
                handle = DBOS.start_workflow(workflow)
        return json.loads(handle.get_result(polling_interval_sec=_POLL_SECONDS))


def _take_up(run_id: str, queue: str, *, failed: bool) -> WorkflowHandle[str]:
    DBOS.register_queue(queue, polling_interval_sec=_POLL_SECONDS)
    if not failed:
        return DBOS.resume_workflow(run_id, queue_name=queue)
    finished = sum(step["error"] is None for step in DBOS.list_workflow_steps(run_id))
    return DBOS.rewind_workflow(run_id, start_step=finished + 1, queue_name=queue)


@contextlib.contextmanager
def _launched(engine: sa.Engine, queue: str) -> Iterator[None]:
    try:
        DBOS(
            config={
                "name": "testwright",
                "application_version": _APPLICATION_VERSION,
                # Processes that share an id take each other's live runs for their own dead ones.
                "executor_id": uuid.uuid4().hex,
                "system_database_url": engine.url.render_as_string(),
                "system_database_engine": engine,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
                # Shutting down waits for one such sleep to end.
                "notification_listener_polling_interval_sec": 0.02,
            }
        )
        DBOS.listen_queues([queue])
        DBOS.launch()
        yield
    finally:
        DBOS.destroy(destroy_registry=True)
