#!/usr/bin/env python3
"""Rewrites testdata/expected/record-samples.tsv with Kafka's own message classes.

Each type and version of an internal or control record is written with every field
set, with nulls and with defaults. The output is the same on every run.
"""

import argparse
import sys
from pathlib import Path

from kafka_records import REFERENCE_RELEASE
from kafka_release import JAVA_PROGRAMS, KafkaError

_TESTDATA = Path(__file__).resolve().parent.parent


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    samples = REFERENCE_RELEASE.run(JAVA_PROGRAMS / "RecordSamples.java")
    (_TESTDATA / "expected" / "record-samples.tsv").write_bytes(samples.encode())


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
