"""The twin of ../network.scm."""

import numpy as np

label, radius = np.arange(300) % 3, np.linspace(0.1, 1, 300)
columns = [radius * f(5 * radius + 2.1 * label) for f in (np.cos, np.sin)]
np.savetxt("spirals.csv", np.transpose([*columns, label]), delimiter=",", header="x,y,label", comments="")


def scores(x, w1, b1, w2, b2):
    h = np.tanh(x @ w1 + b1)
    return h, h @ w2 + b2


def step(x, wanted, w1, b1, w2, b2):
    h, s = scores(x, w1, b1, w2, b2)
    e = np.exp(s - s.max(1, keepdims=True))
    d2 = e / e.sum(1, keepdims=True) - wanted
    d1 = d2 @ w2.T * (1 - h * h)
    slopes = x.T @ d1, d1.sum(0), h.T @ d2, d2.sum(0)
    return [weights - slope / len(x) for weights, slope in zip((w1, b1, w2, b2), slopes, strict=True)]


table = np.genfromtxt("spirals.csv", delimiter=",", names=True)
label = table["label"].astype(int)
raw = np.transpose([table[name] for name in table.dtype.names if name != "label"])
x = ((raw - raw.mean(0)) / np.sqrt(raw.var(0) + 1e-12)).astype("f4")
classes = label.max() + 1
wanted = (label[:, None] == np.arange(classes)).astype("f4")

normal = np.random.default_rng(1).standard_normal
w1, w2 = (normal((rows, width), "f4") / rows**0.5 for rows, width in ((x.shape[1], 32), (32, classes)))
weights = w1, np.zeros(32, "f4"), w2, np.zeros(classes, "f4")
for _ in range(500):
    weights = step(x, wanted, *weights)
print("accuracy", (scores(x, *weights)[1].argmax(1) == label).mean())
