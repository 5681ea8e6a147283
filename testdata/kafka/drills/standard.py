"""The history that most drills share, with a topic for each of their faults."""

from drills import faults, reading, workload
from drills.case import targets
from drills.cluster import Cluster
from drills.seed import History, Records
from drills.settings import NODES
from drills.workload import Content, Topic

REPAIRABLE = targets(
    "",
    [
        (faults.zeroed_page, Content.PLAIN),
        (faults.flipped_bit, Content.PLAIN),
        (faults.missing_segment, Content.PLAIN),
        (faults.cut_end, Content.PLAIN),
        (faults.wrong_base_offset, Content.PLAIN),
        (faults.foreign_page, Content.PLAIN),
        (faults.swapped_pages, Content.PLAIN),
        (faults.missing_directory, Content.PLAIN),
        (faults.missing_topic_id, Content.PLAIN),
        (faults.malformed_epochs, Content.PLAIN),
        (faults.corrupt_index, Content.PLAIN),
        (faults.resource_fork, Content.PLAIN),
        (faults.missing_txnindex, Content.TRANSACTIONAL),
        (faults.damaged_commit_marker, Content.TRANSACTIONAL),
        (faults.damaged_tombstone, Content.COMPACTED),
    ],
)
ALTERED = targets("", [(faults.altered_batch, Content.PLAIN)])
LATE_STARTS = [
    *targets("", [(faults.missing_first_segment, Content.PLAIN)]),
    *targets("compacted-", [(faults.missing_first_segment, Content.COMPACTED)]),
]
ALL_DAMAGED = Topic("all-replicas-damaged")
UNREPLICATED = Topic("unreplicated", replicas=[1])
LED_BY_EACH = [
    Topic(f"led-by-{n}", replicas=NODES[n - 1 :] + NODES[: n - 1]) for n in NODES
]

_TOPICS = [
    *(target.topic for target in REPAIRABLE + ALTERED + LATE_STARTS),
    *LED_BY_EACH,
    ALL_DAMAGED,
    UNREPLICATED,
    Topic(faults.NEIGHBOUR),
]


def _play(cluster: Cluster) -> Records:
    workload.fill(cluster, _TOPICS)
    return reading.read_whole(cluster, [topic.name for topic in _TOPICS])


STANDARD = History("standard", _TOPICS, _play)
