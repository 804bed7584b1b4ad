"""The twin of ../molecular-dynamics.scm."""

import numpy as np

side, spacing, dt, steps = 12, 1.15, 0.002, 200
n, box = side * side, side * spacing
i = np.arange(n)
position = spacing * np.stack([i // side, i % side], 1)
velocity = np.stack([np.sin(1.0 * i * i), np.cos(3.0 * i * i)], 1)


def interact():
    gap = position[:, None] - position
    gap -= box * np.round(gap / box)
    s2 = 1 / ((gap**2).sum(2) + np.diag(np.full(n, np.inf)))
    s6 = s2**3
    return ((24 * s2 * s6 * (2 * s6 - 1))[..., None] * gap).sum(1), (2 * s6 * (s6 - 1)).sum()


def report():
    print("energy per atom", round((interact()[1] + 0.5 * (velocity**2).sum()) / n, 3))


report()
for _ in range(steps):
    position += dt / 2 * velocity
    velocity += dt * interact()[0]
    position += dt / 2 * velocity
report()
