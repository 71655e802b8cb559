from hypothesis import given
from hypothesis import strategies as st

from apps.executors import limits
from apps.executors.log import Log
from apps.executors.masking import Masker


@given(
    st.lists(st.text("ab中", min_size=1, max_size=4), max_size=3),
    st.text("ab中 ", max_size=30),
    st.integers(1, 7),
)
def test_how_output_is_split_into_writes_changes_nothing(secrets, text, step):
    masker = Masker(secrets)
    log, data = Log(masker), text.encode()
    for start in range(0, len(data), step):
        log.write(data[start : start + step])
    log.close()
    masked = log.take()
    assert masked == masker.mask(text)
    assert not any(secret in masked for secret in secrets)


def test_escaped_spellings_are_masked():
    masker = Masker(["it's a/b\\", ""])
    assert masker.mask(r"it''s a/b\ | it's a/b\\ | it%27s%20a%2Fb%5C") == "****** | ****** | ******"


def test_a_cut_leaves_no_part_of_a_secret():
    masker = Masker(["QRSTUVW"])
    assert masker.shorten("abcQRSTUVW", 8) == "abc…"
    log = Log(masker)
    log.write(b"." * (limits.LOG_HEAD_BYTES - 3) + b"QRSTUVW" * 100_000)
    log.close()
    assert not set(log.take()) & set("QRSUVW")
