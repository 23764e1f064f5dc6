"""The error types that are reported to users, models and API clients."""

from typing import ClassVar

from pydantic import ValidationError


class RpdError(Exception):
    """Callers branch on `code`; `message` states the cause and the remedy."""

    status: ClassVar[int] = 500

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Invalid(RpdError):
    """The input failed validation, and the caller must change it."""

    status = 400

    @classmethod
    def from_validation(cls, error: ValidationError, code: str = "invalid_arguments") -> Invalid:
        """Describe the first five invalid fields. Their values are omitted, because they may be API keys."""
        messages = [
            ": ".join(filter(None, [".".join(map(str, detail["loc"])), detail["msg"]])) for detail in error.errors()[:5]
        ]
        return cls(code, "; ".join(messages))


class Unauthorized(RpdError):
    """The caller is not authenticated."""

    status = 401


class Forbidden(RpdError):
    """The caller lacks permission for the operation."""

    status = 403


class NotFound(RpdError):
    status = 404


class Conflict(RpdError):
    """The request is valid, but conflicts with the current state."""

    status = 409


class TooLarge(RpdError):
    status = 413


class TooMany(RpdError):
    status = 429
