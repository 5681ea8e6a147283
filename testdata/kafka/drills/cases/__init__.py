"""The drills by name. Each is a list of cases, and each case has its own cluster."""

from drills.cases import (
    abort,
    control,
    export,
    metadata,
    partitions_only,
    refetch,
    repair,
    save,
    tiered,
)

DRILLS = {
    "repair": repair.CASES,
    "control": control.CASES,
    "partitions-only": partitions_only.CASES,
    "tiered": tiered.CASES,
    "refetch": refetch.CASES,
    "metadata": metadata.CASES,
    "export": export.CASES,
    "abort": abort.CASES,
    "save": save.CASES,
}
