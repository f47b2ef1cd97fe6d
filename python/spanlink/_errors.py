"""The exceptions, one for each of the library's statuses."""


class Error(Exception):
    """Bad input or a fault, and the base of spanlink's other exceptions."""


class UsageError(Error, ValueError):
    """A bad option or argument, or a model that is closed."""


class BudgetError(Error):
    """The job does not fit the memory budget. A model that raised it is as good as before."""
