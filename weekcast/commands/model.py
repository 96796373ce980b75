"""model"""

import argparse

EXAMPLE = "weekcast model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> None:
    raise NotImplementedError
