"""serve"""

import argparse

EXAMPLE = "weekcast serve"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> None:
    raise NotImplementedError
