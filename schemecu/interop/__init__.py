"""Python embedding, DLPack, MPI and files."""
