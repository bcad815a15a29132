"""The gateway's own errors, in one shape that every provider's clients can read."""

from starlette.responses import JSONResponse

# By status: Anthropic's and OpenAI's name for the error, and Google's.
NAMES = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    403: ("permission_error", "PERMISSION_DENIED"),
    404: ("not_found_error", "NOT_FOUND"),
    413: ("request_too_large", "INVALID_ARGUMENT"),
    502: ("api_error", "UNAVAILABLE"),
}


class CallRefused(Exception):
    """400 is the one status that no SDK or agent tries again."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def error_response(status: int, message: str) -> JSONResponse:
    kind, googles_kind = NAMES[status]
    error = {"type": kind, "status": googles_kind, "code": status, "message": message}
    headers = {"x-should-retry": "false"} if status < 500 else {}
    return JSONResponse({"type": "error", "error": error}, status, headers)
