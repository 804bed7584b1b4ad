"""Starts schemecu from a checkout: `python repl.py`."""

from schemecu.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
