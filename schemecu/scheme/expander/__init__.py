"""The hygienic macro expander: from data to core code."""
