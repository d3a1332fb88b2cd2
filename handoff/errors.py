"""Errors, split by whose fault they are. Each message names a cause and a cure."""


class HandoffError(Exception):
    """Base of every error that handoff raises on purpose."""


class InputError(HandoffError, ValueError):
    """A file, argument or setting that the caller must fix. The command exits with 2."""


class BudgetError(InputError):
    """The pins and the task do not fit in the seed's budget."""


class MissingExtraError(HandoffError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, needed_for: str, extra: str) -> None:
        super().__init__(
            f"{needed_for} needs the '{extra}' extra. In a checkout of handoff, run: pip install '.[{extra}]'"
        )


class CostLimitError(HandoffError):
    """The next model call could pass ``max_cost``. Finished summaries stay in the cache."""


class ModelError(HandoffError):
    """The model could not do the job. Raised as it is, it stops the export with no retry."""


class ModelUnavailableError(ModelError):
    """A fault that may clear: a timeout, a rate limit or a server error. It is retried."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ContextOverflowError(ModelError):
    """The request was too large for the model. Its input is split and sent again."""


class RequestRejectedError(ModelError):
    """The provider will not take this one request, as with a content filter. The others go on."""


class StoreError(HandoffError):
    """The database cannot be used: it is unreachable, read-only, full, damaged or from a newer release."""


class AccessError(HandoffError, PermissionError):
    """The store's access policy refused a read or a write."""


class HandoffWarning(UserWarning):
    """The job finished, but something was skipped or degraded."""
