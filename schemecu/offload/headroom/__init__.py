"""Gives arithmetic in f32 the range of the host's f64.

`(/ (* x x) x)` is `x` on the host, though the square of 1e30 is no f32. So code without effects is tried in
f32, with a few tests that nothing has left that range unseen, and is retried in f64 if one fails. Most
operations need no test: an infinity stays one, and what has underflowed matters only if it is scaled up.

    estimates     what is known of an f32: its bounds, and how it may differ from the host's number
    knowledge     the estimates at one place, and the tests that improve them
    operations    the kinds of operation, by what they do to an infinity and to a tiny error
    rules         for each operation, the tests that its operands must pass, and the estimate of its result
    retry_spans   the runs of statements that have no effect, and so can be run twice
    gains         how much the later uses of a number may magnify its error
    plans         puts those together: what `render.retries` is to write
"""
