"""JAX as a contestant: one jitted call for each batch, with nothing else in the loop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from contestants import CHECKED
from jax_twin import logits, starting_values
from workloads import Workload

import nanonet as nn

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_compilation_cache_dir", str(Path(__file__).parents[1] / "build" / "jax"))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


class Jax:
    def __init__(self, workload: Workload, model: nn.Model, x, y, queued: bool = True) -> None:
        jax.config.update("jax_cpu_enable_async_dispatch", queued)
        jax.config.update("jax_enable_x64", workload.dtype == "float64")
        self.workload, self.logits = workload, partial(logits, model)
        self.binary = isinstance(model.loss, nn.BinaryCrossEntropy)
        self.x, self.y = jax.device_put(x), jax.device_put(y)
        self.theta, self.running = starting_values(model)
        self._labels = jax.jit(self._labels)

    def cost(self) -> float:
        cost = jax.jit(partial(self._batch_cost, rows=np.arange(CHECKED)))
        return float(cost(self.theta, self.running, self.x, self.y)[0])

    def fit(self, enough: Callable[[], bool]) -> None:
        step, rng = jax.jit(self._step, donate_argnums=0), np.random.default_rng(0)
        kept = {"SGD": 0, "momentum": 1, "Adam": 2}[self.workload.optimizer]
        moments = {
            name: [jax.device_put(np.zeros(value.shape, value.dtype)) for _ in range(kept)]
            for name, value in self.theta.items()
        }
        state = self.theta, self.running, moments, jnp.int32(0), jnp.zeros((), self.x.dtype)
        while True:
            order = jax.device_put(rng.permutation(len(self.x)).reshape(self.workload.steps, -1))
            for _ in range(self.workload.steps):
                state = step(state, self.x, self.y, order)
            self.theta, self.running, *_ = jax.block_until_ready(state)
            if enough():
                return

    def inputs(self, rows: slice) -> list[jax.Array]:
        x = np.asarray(self.x)[rows]
        return [
            jax.device_put(part) for part in np.array_split(x, self.workload.parts) if len(part)
        ]

    def predict(self, parts: list[jax.Array]) -> np.ndarray:
        labels = [self._labels(self.theta, self.running, part) for part in parts]
        return np.asarray(labels[0]) if len(parts) == 1 else np.concatenate(labels)

    def _labels(self, theta: dict, running: dict, x: jax.Array) -> jax.Array:
        z, _ = self.logits(theta, running, x, training=False)
        return z[:, 0] > 0 if self.binary else z.argmax(1)

    def _batch_cost(self, theta: dict, running: dict, x: jax.Array, y: jax.Array, rows):
        (z, running), y = self.logits(theta, running, x[rows], training=True), y[rows, None]
        if self.binary:
            return jnp.mean(jax.nn.softplus(z) - y * z), running
        return -jnp.take_along_axis(jax.nn.log_softmax(z), y, axis=1).mean(), running

    def _step(self, state: tuple, x: jax.Array, y: jax.Array, order: jax.Array) -> tuple:
        theta, running, moments, t, total = state
        (cost, running), gradients = jax.value_and_grad(self._batch_cost, has_aux=True)(
            theta, running, x, y, order[t % len(order)]
        )
        for name, g in gradients.items():
            direction, moments[name] = self._direction(g, moments[name], t + 1)
            theta[name] -= self.workload.rate * direction
        return theta, running, moments, t + 1, total + cost

    def _direction(self, g: jax.Array, moments: list, t: jax.Array) -> tuple[jax.Array, list]:
        match moments:
            case [velocity]:
                velocity = self.workload.momentum * velocity + g
                return velocity, [velocity]
            case [m, v]:
                m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
                return m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8), [m, v]
        return g, []
