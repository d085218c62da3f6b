"""Writes host/action.yml from the inputs and outputs of action.yml: python host/generate.py"""

from pathlib import Path

import yaml

HOST = Path(__file__).parent
_HEADER = "# Generated from ../action.yml by `python host/generate.py`. Do not edit.\n"


def host_action() -> str:
    source = yaml.safe_load((HOST.parent / "action.yml").read_text(encoding="utf-8"))
    # A composite action gets no INPUT_ variables by itself, and a shell may drop one with a hyphen.
    variables = {
        f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}"
        for name in source["inputs"]
    }
    install = {
        "name": "Install mustkeep",
        "id": "install",
        "shell": "bash",
        "run": 'bash "$GITHUB_ACTION_PATH/install.sh"',
    }
    run = {
        "name": "Run mustkeep",
        "id": "run",
        "shell": "bash",
        # With exec, a cancelled job's signal reaches Python. The flags are the Dockerfile's.
        "run": 'exec "$MUSTKEEP_PYTHON" -E -s "$GITHUB_ACTION_PATH/../entrypoint.py"',
        "env": {"MUSTKEEP_PYTHON": "${{ steps.install.outputs.python }}", **variables},
    }
    action = source | {
        "name": f"{source['name']} on the runner",
        "outputs": {
            name: output | {"value": f"${{{{ steps.run.outputs.{name} }}}}"}
            for name, output in source["outputs"].items()
        },
        "runs": {"using": "composite", "steps": [install, run]},
    }
    return _HEADER + yaml.safe_dump(action, sort_keys=False, width=200)


if __name__ == "__main__":
    (HOST / "action.yml").write_text(host_action(), encoding="utf-8")
