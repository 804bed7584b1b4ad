"""The twin of ../spectral-flow.scm."""

import numpy as np


def stepper(n, dt, viscosity):
    kx = np.arange(n // 2 + 1, dtype="f4")[None, :]
    ky = np.fft.fftfreq(n, 1 / n).astype("f4")[:, None]
    k2 = kx**2 + ky**2

    def step(w):
        u, v = (np.fft.irfft2(1j * (k / np.maximum(k2, 1)) * w) for k in (ky, -kx))
        change = np.fft.rfft2(u * np.fft.irfft2(1j * kx * w) + v * np.fft.irfft2(1j * ky * w))
        return np.where(9 * k2 < n * n, w - dt * change, w) / (1 + dt * viscosity * k2)

    return step


x, y = np.meshgrid(*[np.arange(64) * np.pi / 32] * 2)
w = np.fft.rfft2((np.sin(x) + np.cos(2 * y) + np.sin(x + 3 * y)).astype("f4"))
step = stepper(64, 0.01, 0.01)
for _ in range(200):
    w = step(w)
end = np.fft.irfft2(w)
print("variance", round(float(end.var()), 2), "corner", round(float(end[0, 0]), 2))
