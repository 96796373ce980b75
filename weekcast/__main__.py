"""`python -m weekcast`."""

from weekcast.cli import main

raise SystemExit(main())
