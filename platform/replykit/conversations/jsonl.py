"""JSON Lines, read one checked record at a time."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel, ValidationError

from replykit.errors import ReplykitError
from replykit.validation import explain


def parse_lines[R: BaseModel](lines: Iterable[bytes], kind: type[R], name: str) -> Iterator[R]:
    """Parse each line that is not blank. `name` is what an error calls the input."""
    for number, line in enumerate(lines, start=1):
        try:
            if text := line.decode("utf-8-sig").strip():
                yield kind.model_validate_json(text)
        except UnicodeDecodeError:
            raise ReplykitError(f"{name}, line {number}: not UTF-8 text. Save it as UTF-8.") from None
        except ValidationError as error:
            raise ReplykitError(f"{name}, line {number}: {explain(error)}.") from None
