"""Pydantic's complaints, as one line that quotes no chat text."""

from pydantic import ValidationError


def explain(error: ValidationError) -> str:
    problem = error.errors(include_input=False, include_url=False)[0]
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "json_invalid":
        return message.replace("Invalid JSON", "not valid JSON").replace(" at line 1 column", " at column")
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    field = path.removeprefix(".")
    if problem["type"] == "missing":
        return f"`{field}` is missing"
    message = message[:1].lower() + message[1:]
    return f"`{field}`: {message}" if field else message
