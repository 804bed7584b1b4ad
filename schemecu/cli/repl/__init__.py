"""The REPL. Only `editor`, `highlighting` and `main` know of terminals; other front ends can use the rest."""
