"""A mistake inside a time expression."""


class Slip(Exception):
    """Writing `right` in place of `wrong` is the likely fix, where there is one."""

    def __init__(self, cause: str, wrong: str = "", right: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.wrong, self.right = cause, wrong, right

    def mend(self, text: str) -> str | None:
        # From the right, since an offset's digits may also stand in the pattern before it.
        before, found, after = text.rpartition(self.wrong or "\0")
        return before + self.right + after if found and self.right is not None else None
