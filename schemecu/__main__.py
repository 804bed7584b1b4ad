"""`python -m schemecu`."""

from schemecu.cli.main import main

raise SystemExit(main())
