"""The list of commands, and the release that they belong to."""

from pathlib import Path

from apps.api.terminal.options import GROUPS


def overview(program: str) -> str:
    lines = [f"usage: {program} COMMAND [OPTIONS]"]
    for heading, commands in GROUPS.items():
        lines += ["", heading]
        lines += [
            f"  {name:16}{text.partition('. ')[0].rstrip('.')}" for name, text in commands.items()
        ]
    ending = f"`{program} COMMAND --help` explains one, and `{program} help` lists Django's too."
    return "\n".join([*lines, "", ending, ""])


def version() -> str:
    import tomllib
    from importlib import metadata

    # A checkout need not be installed.
    checkout = Path(__file__).resolve().parents[3] / "pyproject.toml"
    if checkout.exists():
        return f"Dateloom {tomllib.loads(checkout.read_text())['project']['version']}\n"
    return f"Dateloom {metadata.version('dateloom')}\n"
