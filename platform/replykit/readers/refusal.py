"""Why a file cannot be read."""


class Refusal(Exception):
    """A cause that quotes no chat text. The source adds the file's name and shows it to the user."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line
