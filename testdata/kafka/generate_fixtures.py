#!/usr/bin/env python3
"""Rewrites the fixtures in testdata by running real Kafka brokers on loopback.

Needs Maven, a JDK 17 or later, and for the upgraded fixture a JDK 8 in $JAVA8_HOME.
"""

import argparse
import sys
from pathlib import Path

from fixtures import damaged, shop, three_brokers, upgraded
from kafka_release import KafkaError

GENERATORS = {
    "healthy": shop.generate_healthy,
    "damaged": damaged.generate,
    "kafka-4.4": shop.generate_clean_and_killed,
    "upgraded": upgraded.generate,
    "three-brokers": three_brokers.generate,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        action="append",
        choices=GENERATORS,
        help="healthy includes damaged, and kafka-4.4 includes kafka-4.4-killed",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(__file__).resolve().parent.parent,
        help="the folder to write to (default: testdata)",
    )
    arguments = parser.parse_args()
    chosen = set(arguments.only or GENERATORS)
    if "healthy" in chosen:
        chosen.add("damaged")
    for name, generate in GENERATORS.items():
        if name in chosen:
            print(f"generating {name}", flush=True)
            generate(arguments.output)


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
