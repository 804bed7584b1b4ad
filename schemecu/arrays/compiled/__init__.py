"""`array-compile`: a whole procedure as one schedule of launches.

The procedure has no effects, so it can be run speculatively: folds leave their results on the device, and no
check is waited for. If anything fails, an ordinary call gives the ordinary result or error.

    procedure    the procedure that Scheme gets, which chooses between the ways to run a call
    survey       what the host's part of the code does, and the refusal of what would have an effect
    recorder     follows one speculative run, and writes down its launches
    results      how a result is put together from vectors
    schedule     the launches for one set of sizes and numbers, branching at each test of a result
"""
