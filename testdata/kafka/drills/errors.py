"""How a drill fails."""


class DrillError(Exception):
    """The drill cannot go on, or kfsck did not say what it should have."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise DrillError(complaint)
