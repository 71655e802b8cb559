"""The list of commands, read from their source: importing them takes most of a second."""

import ast
from pathlib import Path

from apps.api.terminal.options import DESCRIPTIONS

APPS = Path(__file__).resolve().parents[2]


def _description(command: Path) -> str:
    for node in ast.walk(ast.parse(command.read_bytes())):
        match node:
            case ast.Assign(targets=[ast.Name(id="help")], value=ast.Constant(value=str(text))):
                return text
    return DESCRIPTIONS.get(command.stem, "")


def overview(program: str) -> str:
    commands = sorted(APPS.glob("*/management/commands/[!_]*.py"), key=lambda path: path.stem)
    lines = [
        f"  {command.stem:16}{_description(command).partition('. ')[0].rstrip('.')}".rstrip()
        for command in commands
    ]
    ending = f"`{program} COMMAND --help` explains one, and `{program} help` lists Django's too."
    return "\n".join([f"usage: {program} COMMAND [OPTIONS]", "", *lines, "", ending, ""])
