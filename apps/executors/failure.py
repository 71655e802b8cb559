class Failure(Exception):
    """Why a job failed, in words for its author."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line
