"""Rules that turn the gradient ∇C into a step on θ, the vector of all parameters."""

from collections.abc import Callable

from nanonet import checks
from nanonet.backend import Array, array_module, elementwise
from nanonet.schedules import Schedule
from nanonet.settings import Configurable


class Optimizer(Configurable):
    """A subclass names its `state` and writes `update(self, theta, gradient, lr, t, *state)`.

    `update` returns the new θ followed by the new state, and changes none of its arguments.
    `t` counts steps from 1. Each state is a vector like θ that starts at zero. The model keeps
    it, so one optimiser can serve several models without mixing them up.
    """

    state: tuple[str, ...] = ()
    update: Callable[..., Array | tuple[Array, ...]]

    def __init__(self, lr: float | Schedule) -> None:
        self.lr = lr if isinstance(lr, Schedule) else checks.number("lr", lr, least=0)

    def rate(self, steps: int, epochs: float | None) -> float:
        """The learning rate after so many steps and epochs."""
        if not isinstance(self.lr, Schedule):
            return self.lr
        if self.lr.epochs is None:
            return self.lr(steps)
        if epochs is None:
            raise ValueError(f"Only fit counts epochs. For single steps, give {self.lr!r} steps=.")
        return self.lr(epochs)


class SGD(Optimizer):
    """θ ← θ − η ∇C. With momentum μ, the step follows a velocity v ← μ v + ∇C."""

    def __init__(
        self,
        lr: float | Schedule,
        momentum: float = 0,
        nesterov: bool = False,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(lr)
        self.momentum = checks.fraction("momentum", momentum)
        self.nesterov = bool(nesterov)
        self.weight_decay = checks.number("weight_decay", weight_decay, least=0)
        if nesterov and not momentum:
            raise ValueError("nesterov=True needs a momentum above 0, such as momentum=0.9.")

    @property
    def state(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("v",) if self.momentum else ()

    @elementwise
    def update(
        self, theta: Array, gradient: Array, lr: float, t: int, v: Array = None
    ) -> tuple[Array, ...]:
        if self.weight_decay:
            gradient = gradient + self.weight_decay * theta
        if v is None:
            return (theta - lr * gradient,)
        v = self.momentum * v + gradient
        direction = gradient + self.momentum * v if self.nesterov else v
        return theta - lr * direction, v


class RMSProp(Optimizer):
    """θ ← θ − η ∇C / (√v + ε), where v is a running mean of ∇C²."""

    state = ("v",)

    def __init__(self, lr: float | Schedule = 0.001, decay: float = 0.9, eps: float = 1e-8) -> None:
        super().__init__(lr)
        self.decay = checks.fraction("decay", decay)
        self.eps = checks.positive("eps", eps)

    @elementwise
    def update(
        self, theta: Array, gradient: Array, lr: float, t: int, v: Array
    ) -> tuple[Array, ...]:
        v = self.decay * v + (1 - self.decay) * gradient**2
        return theta - lr * gradient / (array_module(v).sqrt(v) + self.eps), v


class Adam(Optimizer):
    """θ ← θ − η m̂ / (√v̂ + ε), where m and v are running means of ∇C and ∇C².

    Both start at zero, which m̂ = m / (1 − β₁ᵗ) and v̂ = v / (1 − β₂ᵗ) make up for.
    """

    state = ("m", "v")
    decoupled = False

    def __init__(
        self,
        lr: float | Schedule = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(lr)
        self.beta1 = checks.fraction("beta1", beta1)
        self.beta2 = checks.fraction("beta2", beta2)
        self.eps = checks.positive("eps", eps)
        self.weight_decay = checks.number("weight_decay", weight_decay, least=0)

    @elementwise
    def update(
        self, theta: Array, gradient: Array, lr: float, t: int, m: Array, v: Array
    ) -> tuple[Array, ...]:
        if self.weight_decay and self.decoupled:
            theta = (1 - lr * self.weight_decay) * theta
        elif self.weight_decay:
            gradient = gradient + self.weight_decay * theta
        m = self.beta1 * m + (1 - self.beta1) * gradient
        v = self.beta2 * v + (1 - self.beta2) * gradient**2
        # The two corrections are scalars, so they are applied to η and ε, not to the vectors.
        c1, c2 = 1 - self.beta1**t, (1 - self.beta2**t) ** 0.5
        return theta - lr * c2 / c1 * m / (array_module(v).sqrt(v) + self.eps * c2), m, v


class AdamW(Adam):
    """Adam whose weight decay shrinks θ directly, where Adam's would be divided by √v̂."""

    decoupled = True

    def __init__(
        self,
        lr: float | Schedule = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(lr, beta1, beta2, eps, weight_decay)
