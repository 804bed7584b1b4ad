"""Arrays while their code is being compiled: extents, and a way to emit any element."""
