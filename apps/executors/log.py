"""A job's log: masked, and capped to its head and its end."""

import codecs
import threading
from collections.abc import Mapping

from apps.executors.limits import LOG_HEAD_BYTES, LOG_TAIL_BYTES
from apps.executors.masking import Masker

RECENT_CHARACTERS = 2_000


class Log:
    """One thread writes and closes it; another may take what is ready."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._lock = threading.Lock()
        self._ready: list[str] = []
        self._held = ""
        self._size = 0
        self._tail = bytearray()
        # The last of the masked text, in which a failure's cause is often found.
        self.recent = ""
        self._wording: dict[bytes, bytes] = {}

    def reword(self, wording: Mapping[str, str]) -> None:
        """From now on, write each of these internal texts as the script's author knows it."""
        self._wording = {old.encode(): new.encode() for old, new in wording.items()}

    def write(self, data: bytes) -> None:
        if self._size < LOG_HEAD_BYTES:
            data = self._reworded(data)
        room = max(0, LOG_HEAD_BYTES - self._size)
        self._size += len(data)
        if room:
            text = self._held + self._decoder.decode(data[:room])
            masked, self._held = self._masker.mask_start(text)
            self._add(masked)
        # Past the head, bytes are only kept: a flood costs no decoding and no masking.
        self._tail += data[room:]
        del self._tail[:-LOG_TAIL_BYTES]
        if self._size - len(data) <= LOG_HEAD_BYTES + LOG_TAIL_BYTES < self._size:
            self._add(
                f"\n[The log is cut here, at {LOG_HEAD_BYTES:,} bytes. "
                "Its last lines follow when the task ends.]\n"
            )

    def _reworded(self, data: bytes) -> bytes:
        for old, new in self._wording.items():
            data = data.replace(old, new)
        return data

    def close(self) -> None:
        left_out = self._size - LOG_HEAD_BYTES - len(self._tail)
        tail = self._reworded(bytes(self._tail))
        if left_out > 0:
            end = self._masker.mask_end(tail.decode(errors="replace"))
            self._add(f"[{left_out:,} bytes were left out.]\n{end}")
        else:
            self._add(self._masker.mask(self._held + self._decoder.decode(tail, final=True)))
        self._held, self._size, self._tail = "", 0, bytearray()

    def take(self) -> str:
        with self._lock:
            ready, self._ready = self._ready, []
        return "".join(ready)

    def put_back(self, text: str) -> None:
        with self._lock:
            self._ready.insert(0, text)

    def _add(self, text: str) -> None:
        self.recent = (self.recent + text[-RECENT_CHARACTERS:])[-RECENT_CHARACTERS:]
        with self._lock:
            self._ready.append(text)
