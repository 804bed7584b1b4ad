"""One module for each skeleton: its tile sizes, the glue that is generated for it, and its launch."""
