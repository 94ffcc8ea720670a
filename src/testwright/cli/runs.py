"""`testwright runs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from testwright.cli.display import JsonFlag, local_time, one_line, print_json, print_table

if TYPE_CHECKING:
    from testwright.records.run import Run, RunSummary
    from testwright.store.runs import RunStore

app = typer.Typer(help="List, show and resume runs.", no_args_is_help=True)

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or enough of its start.")]


@app.command("list")
def list_runs(json_output: JsonFlag = False) -> None:
    """List the runs, the newest first."""
    with _open_store() as store:
        runs = store.summaries()
    if json_output:
        print_json({"runs": [run.model_dump(mode="json") for run in runs]})
    elif runs:
        print_table([("RUN", "STARTED", "STATUS", "VERDICT", "COMMAND"), *map(_row, runs)])
    else:
        print("There are no runs yet.")


@app.command()
def show(run_id: RunId, json_output: JsonFlag = False) -> None:
    """Show a run's steps and its report."""
    from testwright.cli.checks import result_of
    from testwright.cli.kernel_coverage_outputs import CoverageOutputs, deliver_coverage
    from testwright.cli.outputs import Outputs, deliver, export

    with _open_store() as store:
        run = store.get(run_id)
    if json_output:
        print_json(run.model_dump(mode="json"))
        return
    print(f"Run {run.run_id}, started {local_time(run.created_at)}: {_status(run)}")
    print(one_line(run.prompt))
    print(f"Log: {store.home.run_log(run.run_id)}\n")
    rows = {step.step_number: (step.tool, "pending", "") for step in run.plan.steps}
    for step in run.execution_log:
        seconds = "" if step.seconds is None else f"{step.seconds:.1f} s"
        rows[step.step_number] = (step.tool, step.status, seconds)
    print_table([(str(number), *row) for number, row in rows.items()])
    if run.status == "completed":
        print()
        if _measures_coverage(run):
            deliver_coverage(run, store.home, CoverageOutputs())
        else:
            deliver(export(result_of(run), store.home), Outputs())
    elif run.failure:
        print(f"\n{one_line(str(run.failure.as_error()))}")
    elif run.interrupted:
        print(f"\nContinue with `testwright runs resume {run.run_id}`.")


@app.command()
def resume(run_id: RunId, json_output: JsonFlag = False) -> None:
    """Continue a run after its last finished step, and answer as its command would have."""
    from testwright.cli.checks import resume_check
    from testwright.cli.kernel_coverage_run import resume_coverage
    from testwright.config import load_settings
    from testwright.store.home import Home
    from testwright.store.runs import RunStore

    settings = load_settings()
    with RunStore(Home(settings.home)) as store:
        run = store.get(run_id)
    carry_on = resume_coverage if _measures_coverage(run) else resume_check
    raise typer.Exit(carry_on(run, settings, json_output=json_output))


def _measures_coverage(run: "Run") -> bool:
    from testwright.records.coverage import REPORTING_TOOL

    return run.plan.steps[-1].tool == REPORTING_TOOL


def _open_store() -> "RunStore":
    from testwright.config import load_settings
    from testwright.store.home import Home
    from testwright.store.runs import RunStore

    return RunStore(Home(load_settings().home))


def _status(run: "RunSummary") -> str:
    return "interrupted" if run.interrupted else run.status


def _row(run: "RunSummary") -> tuple[str, ...]:
    return run.run_id, local_time(run.created_at), _status(run), run.verdict or "-", run.prompt
