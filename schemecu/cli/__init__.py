"""The command line: running programs, the REPL, bench, doctor and the notebook kernel."""
