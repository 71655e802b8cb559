"""Small helps for messages: quoting input and finding what was probably meant."""

from collections.abc import Iterable


def quoted(text: str) -> str:
    return f"“{text if len(text) <= 60 else text[:57] + '…'}”"


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name that is one slip away, or two if it is long. Letter case is free."""
    word = word.lower()
    letters = set(word)
    best, fewest = None, 3
    for name in known:
        allowed = 2 if len(name) > 10 else 1
        if abs(len(name) - len(word)) > allowed or len(letters - set(name.lower())) > allowed:
            continue
        slips = _slips(word, name.lower(), allowed)
        if slips <= allowed and slips < fewest:
            best, fewest = name, slips
    return best


def _slips(a: str, b: str, allowed: int) -> int:
    """Edit distance, a swap counting once; any number above `allowed` means too far."""
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), None)
    if same is None:
        return abs(len(a) - len(b))
    if not allowed:
        return 1
    a, b = a[same:], b[same:]
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[:2][::-1]:
        rests.append((a[2:], b[2:]))
    return 1 + min(_slips(x, y, allowed - 1) for x, y in rests)
