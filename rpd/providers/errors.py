"""Provider errors: the message and the maximum attempt count for each error code."""

from rpd.loop.model import ModelError

# Maps an error code to (maximum attempts, message template).
PROVIDER_ERRORS = {
    "rate_limited": (5, "The provider is limiting requests to {model}. Wait a little, then try again."),
    "provider_error": (4, "The server for {model} is failing or overloaded. Try again in a moment."),
    "reply_cut": (4, "The reply from {model} broke off. Check the connection, then try again."),
    "empty_reply": (3, "{model} gave an empty reply. Try again, or choose another model."),
    "unreachable": (3, "The server for {model} cannot be reached. Check that it runs, and its address."),
    "stalled": (2, "{model} stopped answering. Try again, or choose a faster model."),
    "bad_reply": (2, "The reply from {model} cannot be read. Check the address, which often ends in /v1."),
    "bad_decision": (3, "{model} did not write its decision as valid JSON. Try again, or choose another model."),
    "output_limit": (1, "{model} used up its output before it said anything. Choose one that reasons less."),
    "bad_key": (1, "The API key for {model} was not accepted. Check the key, and what it may use."),
    "no_credit": (1, "The account for {model} is out of credit. Add credit, or choose another model."),
    "unknown_model": (
        1,
        "The server does not know {model}. Check the model's name and the server's address.",
    ),
    "refused": (1, "{model} refused to write this. Reword the message, or choose another model."),
    "no_tool_calls": (
        1,
        "{model} cannot call tools, which dice and game state need. Set tool_mode to two_phase, "
        "turn tool calls on in its server, or choose another model.",
    ),
    "request_rejected": (1, "The server for {model} rejected the request."),
}


class ProviderError(ModelError):
    def __init__(self, code: str, model: str, detail: str = "", retry_after: float | None = None) -> None:
        self.max_attempts, message = PROVIDER_ERRORS[code]
        self.retry_after = retry_after
        super().__init__(code, message.format(model=model) + (f" ({detail})" if detail else ""))
