"""Moving the stored secrets to another encryption key."""

import fcntl
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from apps.errors import Refused
from apps.projects import audit
from apps.projects.models import Secret
from apps.projects.secrets import encryption_keys, key_file
from apps.transactions import writes
from apps.upkeep import presence
from apps.upkeep.disk import written_whole

BATCH = 200


@dataclass
class Resealed:
    changed: int = 0
    # Ids of the secrets that no key opens. They stay as they are.
    unreadable: list[int] = field(default_factory=list)


def new_key() -> str:
    return Fernet.generate_key().decode()


def checked_keys() -> list[str]:
    keys = encryption_keys()
    try:
        MultiFernet(map(Fernet, keys))
    except ValueError:
        raise Refused(
            f"{key_file() or 'DATELOOM_ENCRYPTION_KEY'} holds something that is not a key. "
            "A key is 44 characters long and ends with =. Put back the one that was there."
        ) from None
    return keys


def stored_secrets() -> Iterator[tuple[int, str]]:
    secrets, after = Secret.objects.order_by("pk").values_list("pk", "ciphertext"), 0
    while batch := list(secrets.filter(pk__gt=after)[:BATCH]):
        yield from batch
        after = batch[-1][0]


def opens(keys: Iterable[str], ciphertext: str) -> bool:
    try:
        MultiFernet(map(Fernet, keys)).decrypt(ciphertext)
    except InvalidToken:
        return False
    return True


def reseal(keys: list[str]) -> Resealed:
    """Encrypt every secret with the first key. Stopping at any point loses nothing."""
    cipher, done = MultiFernet(map(Fernet, keys)), Resealed()
    for pk, ciphertext in stored_secrets():
        if opens(keys[:1], ciphertext):
            continue
        if not opens(keys, ciphertext):
            done.unreadable.append(pk)
            continue
        # Somebody may be setting it anew.
        unchanged = Secret.objects.filter(pk=pk, ciphertext=ciphertext)
        done.changed += writes(unchanged.update)(ciphertext=cipher.rotate(ciphertext).decode())
    return done


def rotate() -> Resealed:
    """With a key file, make a new key. With keys from the environment, move to their first."""
    file, keys = key_file(), checked_keys()
    if file:
        keys = _add_key(file)
    else:
        _require_same_first_key()
    done = reseal(keys)
    subject = f"key:{presence.fingerprint(keys[0])}"
    writes(audit.record)(None, "key.rotated", subject, project_id=None, secrets=done.changed)
    return done


def _add_key(file: Path) -> list[str]:
    ours, known = presence.this_home(), set(presence.key_fingerprints())
    for other in presence.present():
        if other.home != ours or known.isdisjoint(other.keys):
            raise Refused(
                f"The {other} does not read {file}, so it would not get the new key. Give every "
                "process the keys in DATELOOM_ENCRYPTION_KEY, and rotate them there."
            )
    with file.with_name("rotation.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Old keys stay: a secret may be on its way in under one, and archives may need them.
        keys = [new_key(), *encryption_keys()]
        with written_whole(file) as draft:
            draft.write("".join(f"{key}\n" for key in keys).encode())
    return keys


def _require_same_first_key() -> None:
    first = presence.key_fingerprints()[0]
    if behind := [str(other) for other in presence.present() if other.keys[0] != first]:
        raise Refused(
            f"Another key comes first for the {', '.join(behind)}. Restart every process with "
            "this DATELOOM_ENCRYPTION_KEY, then run this again."
        )
