"""`testwright doctor`."""

import typer

from testwright.cli.display import JsonFlag, print_json, print_table
from testwright.errors import InfrastructureError


def doctor(json_output: JsonFlag = False) -> None:
    """Name whatever this machine lacks for a check, and how to get it."""
    from testwright.cli.diagnosis import examine
    from testwright.config import load_settings
    from testwright.kernel import needs

    checks = examine(load_settings())
    ready = all(check.ok for check in checks if check.required)
    if json_output:
        print_json({"ok": ready, "checks": [check.model_dump() for check in checks]})
    else:
        print_table(
            [
                (check.state, check.name, "; ".join(filter(None, [check.detail, check.cure])))
                for check in checks
            ]
        )
        print("\nA check can run." if ready else "\nA check cannot run yet.")
        if missing := [need for need in needs.REQUIRED if not need.present()]:
            print(f"Run `{needs.install_command(missing)}`.")
    raise typer.Exit(0 if ready else InfrastructureError.exit_status)
