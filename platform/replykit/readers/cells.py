"""Typed values of a workbook, Parquet or JSON, as the text that a CSV file would hold."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from replykit.readers.names import name_words


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _number_as_text(value: Any) -> Any:
    return cell_text(value) if isinstance(value, float) else value


# A script that passes an export through a data frame turns the id 7 into 7.0.
Id = Annotated[str, BeforeValidator(_number_as_text)]
Keyword = Annotated[Id, AfterValidator(lambda name: "_".join(name_words(name)))]
