"""From a graph of delayed arrays to the launches that compute it. `pipeline` lists the passes."""
