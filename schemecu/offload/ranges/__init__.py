"""Range analysis: which checks cannot fail, and which integers fit in 32 bits.

A bound is a polynomial in values that are fixed for a launch. Within `(when (and (< x w) (< y h)) ...)`
the index `(+ (* y w) x)` is at most `h*w - 1`. Whether that is below a vector's length cannot be proved
here, but the host can test it once for the whole launch. So the analysis may assume it, and the
assumptions become the guard of the fast variant of a kernel.
"""
