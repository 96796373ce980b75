"""`python -m weekcast`."""

from weekcast.cli import main_then_exit

main_then_exit()
