"""Races between the iterations of a parallel loop, ruled out in the cheapest of three ways.

    proof        from the indices, under a guard that the host tests; the loop then pays nothing
    race_cache   by one search for each set of scalars, short tables and aliasing, if nothing else steers it
    search       by a search at every call; it is the loop itself, with each access noted in a shadow

Two iterations race if they touch one element and one of them writes it without an atomic operation, unless
all that either does to it is to write one same value.
"""
