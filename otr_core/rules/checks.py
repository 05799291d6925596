"""Shape checks for the arrays of a rule, which may come from a damaged file."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)
