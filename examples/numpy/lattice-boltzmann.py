"""The twin of ../lattice-boltzmann.scm."""

import numpy as np

n, steps, tau = 64, 500, 0.8
cx = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1]).reshape(9, 1, 1)
cy = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1]).reshape(9, 1, 1)
weight = np.array([4 / 9, *[1 / 9] * 4, *[1 / 36] * 4]).reshape(9, 1, 1)


def equilibrium(density, ux, uy):
    cu = 3 * (cx * ux + cy * uy)
    return weight * density * (1 + cu + 0.5 * cu * cu - 1.5 * (ux**2 + uy**2))


k = 2 * np.pi / n
fluid = equilibrium(1, 0.01 * np.sin(k * np.indices((n, n))[0]), 0)
for _ in range(steps):
    f = np.stack([np.roll(fluid[q], (cy[q, 0, 0], cx[q, 0, 0]), (0, 1)) for q in range(9)])
    density = f.sum(0)
    fluid = f + (equilibrium(density, (cx * f).sum(0) / density, (cy * f).sum(0) / density) - f) / tau

crest = (cx * fluid).sum(0)[n // 4, 0]
print("viscosity", round(np.log(0.01 / crest) / k**2 / steps, 4))
