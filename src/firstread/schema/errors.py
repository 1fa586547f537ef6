"""The exception tree. Each message is one line for a user, and contains no report text."""


class FirstreadError(Exception):
    """Base of every error that firstread raises deliberately."""


class QuestionError(FirstreadError):
    """A question or a task is malformed or unknown."""


class QuestionTooLong(QuestionError):
    """A question alone exceeds the model's context."""


class InputError(FirstreadError):
    """An input file or table is invalid."""


class OutputError(FirstreadError):
    """A result cannot be written to the requested path."""


class StateError(FirstreadError):
    """One state cannot be answered. In a batch, only that record fails."""


class StateTooLong(StateError):
    """A state exceeds the model's context or the available memory."""


class UnsupportedPayload(StateError):
    """A file or an attachment is an image or other binary data, not a text document."""


class ModelError(FirstreadError):
    """A model cannot be found, loaded or run."""


class CalibrationError(FirstreadError):
    """A calibration cannot be fitted, or belongs to another model or wording."""


class MissingExtraError(FirstreadError, ModuleNotFoundError):
    """An optional dependency is not installed."""

    has_preferred_extra = False
    """Whether a caller chose the extra in the message, so that no outer caller replaces it."""
