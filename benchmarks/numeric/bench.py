"""What a row uses to make its data, and to set Scheme and the peers to work on it."""

import contextlib
import importlib.util
import io
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

import schemecu

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


class Bench:
    """A top level for one row. If it `is_check`, sizes are small and NumPy is the only peer."""

    def __init__(self, is_check):
        self.is_check = is_check
        self.scheme = schemecu.Scheme()
        self.xp = np if is_check else import_module("cupy")

    def size(self, full, small):
        return small if self.is_check else full

    def taken(self, array):
        """A Scheme array or number as CuPy's, or NumPy's."""
        if not isinstance(array, schemecu.Buffer):
            return self.xp.asarray(array)
        return np.array(array) if self.is_check else self.xp.from_dlpack(array)

    def define(self, name, expression):
        """Stores an array in a Scheme variable, and gives the peers' copy."""
        return self.taken(self.scheme.eval(f"(define {name} (array-force {expression})) {name}"))

    def normal(self, name, shape, tag, scale=1):
        deviates = f"(array-random-normal {sum(map(ord, name))} '({' '.join(map(str, shape))}) 'f32)"
        return self.define(name, f"(array-cast (array* {scale} {deviates}) '{tag})")

    def ours(self, expression):
        """A call from Python waits for the device."""
        return self.scheme.eval(f"(lambda () (let ((x {expression})) (if (array? x) (array-force x) x)))")

    def cupy(self, function, *inputs):
        """`function` takes a module like NumPy, and the inputs."""

        def work():
            result = function(self.xp, *inputs)
            if not self.is_check:
                self.xp.cuda.Device().synchronize()
            return result

        return work

    def jax(self, function, *inputs):
        if self.is_check:
            return partial(function, np, *inputs)
        jax = import_module("jax")
        jax.config.update("jax_enable_x64", any(each.dtype in ("f8", "c16") for each in inputs))
        jax.config.update("jax_default_matmul_precision", "highest")
        jitted, given = jax.jit(partial(function, jax.numpy)), [jax.numpy.from_dlpack(x) for x in inputs]
        return lambda: jax.block_until_ready(jitted(*given))

    def repeat(self, xp, count, step, state):
        if xp is not np:
            return import_module("jax").lax.fori_loop(0, count, lambda _, now: step(now), state)
        for _ in range(count):
            state = step(state)
        return state

    def example(self, name):
        """Runs an example, and gives its twin as a module, whose `np` may be replaced."""
        self.scheme.eval(f'(with-output-to-string (lambda () (load "{EXAMPLES / name}.scm")))')
        spec = importlib.util.spec_from_file_location("twin", EXAMPLES / "numpy" / f"{name}.py")
        with contextlib.redirect_stdout(io.StringIO()):
            spec.loader.exec_module(twin := importlib.util.module_from_spec(spec))
        return twin

    def require_close(self, found, expected, tolerance):
        xp = self.xp
        found, expected = self.taken(found), xp.asarray(expected)
        error = float(xp.linalg.norm((found - expected).ravel()) / xp.linalg.norm(expected.ravel()))
        if not error < tolerance:
            raise SystemExit(f"the result is wrong by {error:.1e} of its norm")

    def contest(self, ours, peers, tolerance=1e-4):
        """Warms all up, and compares our result with the first peer's unless there is no tolerance."""
        expected, *_ = [work() for work in peers.values()]
        for _ in range(3):
            found = ours()
        if tolerance:
            self.require_close(found, expected, tolerance)
        return ours, peers
