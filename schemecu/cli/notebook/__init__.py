"""The Jupyter kernel. Only `command` may be imported without the `notebook` extra."""
