"""The few Linux calls that confine a thread, and with it every process that it starts."""

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from apps.executors import seccomp

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
PR_SET_NO_NEW_PRIVS = 38
SET_FILTER = 1
# Older kernels would otherwise slow the task down, to guard it from others.
KEEP_SPECULATION = 4
CAPABILITY_VERSION_3 = 0x20080522

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
READ = EXECUTE | READ_FILE | READ_DIR | RESOLVE_UNIX
WRITE = (1 << 17) - 1
# How many of the rights above a kernel knows, from each version of the interface on.
RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
SCOPES_SINCE = 6
ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

# PyDLL keeps the GIL: each call takes microseconds, and winning it back can take milliseconds.
_libc = ctypes.PyDLL(None, use_errno=True)
# This type takes numbers, bytes and None alike, and widens each to a whole register.
_libc.syscall.argtypes = [ctypes.c_void_p] * 5


class Rule(NamedTuple):
    descriptor: int
    rights: int


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _syscall(*arguments: int | bytes | None) -> int:
    return int(_libc.syscall(*arguments, *(0,) * (5 - len(arguments))))


@cache
def abi_version() -> int:
    """0 where there is no Landlock."""
    return max(0, _syscall(CREATE_RULESET, None, 0, ASK_VERSION)) if sys.platform == "linux" else 0


def open_rule(path: Path, rights: int) -> Rule:
    descriptor = os.open(path, os.O_PATH)
    is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
    return Rule(descriptor, rights if is_folder else rights & FILE_RIGHTS)


def restrict_this_thread(rules: Iterable[Rule]) -> None:
    """Allow only what the rules name, and drop all capabilities. There is no way back."""
    version = abi_version()
    known = (1 << max(count for since, count in RIGHTS_SINCE.items() if since <= version)) - 1
    scopes = ABSTRACT_SOCKETS_AND_SIGNALS if version >= SCOPES_SINCE else 0
    attributes = struct.pack("=QQQ", known, 0, scopes)
    ruleset = _checked(_syscall(CREATE_RULESET, attributes, len(attributes), 0))
    try:
        for descriptor, rights in rules:
            rule = struct.pack("=Qi", rights & known, descriptor)
            _checked(_syscall(ADD_RULE, ruleset, PATH_BENEATH, rule, 0))
        _checked(_libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        _checked(_syscall(RESTRICT_SELF, ruleset, 0))
    finally:
        os.close(ruleset)
    header = ctypes.create_string_buffer(struct.pack("=Ii", CAPABILITY_VERSION_3, 0))
    _checked(_libc.capset(header, bytes(24)))
    _filter_calls()


def _filter_calls() -> None:
    if found := seccomp.call_and_filter():
        number, steps = found
        held = ctypes.create_string_buffer(steps)
        program = struct.pack("HP", len(steps) // 8, ctypes.addressof(held))
        # A kernel built without seccomp still has all that is above.
        _syscall(number, SET_FILTER, KEEP_SPECULATION, program)
