"""Runs a script as __main__ in the task's interpreter, and reports the line on which it failed.

That interpreter may be an older Python without our packages, and each import delays every task.
"""

import os
import sys


def report(error: BaseException, script: str, path: str) -> None:
    line = 0
    frames = error.__traceback__
    while frames:
        if frames.tb_frame.f_code.co_filename == script:
            line = frames.tb_lineno
        frames = frames.tb_next
    name = type(error).__name__
    if isinstance(error, SyntaxError) and error.filename == script:
        line, message = error.lineno or 0, f"{name}: {error.msg}"
    elif isinstance(error, SystemExit) and isinstance(error.code, int):
        message = f"the script exited with code {error.code}."
    else:
        message = f"{name}: {error}" if str(error) else name
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(f"{line}\n{message}")


def main() -> None:
    _, script, report_path, modules = sys.argv
    # The worker sends a line once it is able to end us.
    if not os.read(0, 1):
        sys.exit(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)

    module = type(sys)("__main__")
    module.__file__ = script
    sys.modules["_dateloom_runner"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    sys.argv = [script]
    sys.path[0] = os.getcwd()
    sys.path.append(modules)
    try:
        with open(script, encoding="utf-8-sig") as file:
            source = file.read()
        exec(compile(source, script, "exec"), vars(module))
    except SystemExit as error:
        if error.code:
            report(error, script, report_path)
        raise
    except BaseException as error:
        # The first frame is ours.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        report(error, script, report_path)
        sys.exit(1)


if __name__ == "__main__":
    main()
