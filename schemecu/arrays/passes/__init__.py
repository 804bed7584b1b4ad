"""Where a procedure runs, and the launches that compute a graph. `pipeline` lists all the passes."""
