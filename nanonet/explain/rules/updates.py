"""What each optimiser does to one parameter."""

from __future__ import annotations

from dataclasses import replace

from nanonet.optimizers import SGD, Adam, RMSProp
from nanonet.text import printable

from ..equation import Equation
from ..nodes import inherits
from ..quantity import Quantity, Symbol, constant
from ..record import Record
from ..step import Step


def update(record: Record, path: str, w: Quantity, gradient: Quantity) -> Step:
    optimizer = record.optimizer
    new = w.tagged("new", record.after["theta"][path])
    terms = {"w": w, "W": new, "g": gradient, "eta": constant("η", record.rate)}
    for name in optimizer.state:  # a capital is the value after the step
        old = w.like(Symbol(f"{printable(name)}({w.symbol.letter})", w.symbol.layer))
        terms[name] = old = replace(old, value=record.before[name][path])
        terms[name.upper()] = old.tagged("new", record.after[name][path])
    title = "Update the " + {"w": "weights", "b": "biases"}.get(w.symbol.letter, "parameters")
    if path in record.network.frozen:
        return Step(title, "This parameter is frozen, so it stays.", [Equation("W = w", **terms)])

    decay = getattr(optimizer, "weight_decay", 0)
    g = "(g + lam * w)" if decay else "g"
    if isinstance(optimizer, SGD) and inherits(optimizer, SGD, "update"):
        constants = {"mu": ("μ", optimizer.momentum)}
        sources = [f"W = w - eta * {g}"]
        why = "The gradient points uphill, so each value moves against it, at the learning rate η."
        if optimizer.momentum:
            direction = f"({g} + mu * V)" if optimizer.nesterov else "V"
            sources = [f"V = mu * v + {g}", f"W = w - eta * {direction}"]
            why = "The velocity v remembers earlier gradients, and the step goes against it."
    elif isinstance(optimizer, RMSProp) and inherits(optimizer, RMSProp, "update"):
        constants = {"rho": ("ρ", optimizer.decay), "eps": ("ε", optimizer.eps)}
        sources = ["V = rho * v + (1 - rho) * g**2", "W = w - eta * g / (sqrt(V) + eps)"]
        why = "Dividing by the gradient's recent size gives every value a step of about η."
    elif isinstance(optimizer, Adam) and inherits(optimizer, Adam, "update"):
        constants = {"B1": ("β₁", optimizer.beta1), "B2": ("β₂", optimizer.beta2)}
        constants |= {
            "eps": ("ε", optimizer.eps),
            "t": ("t", record.t - record.missed.get(path, 0)),
        }
        start, g = ("(1 - eta * lam) * w", "g") if decay and optimizer.decoupled else ("w", g)
        sources = [
            f"M = B1 * m + (1 - B1) * {g}",
            f"V = B2 * v + (1 - B2) * {g}**2",
            f"W = {start} - eta * (M / (1 - B1**t)) / (sqrt(V / (1 - B2**t)) + eps)",
        ]
        why = (
            "Adam keeps running means of the gradient, m, and of its square, v, corrects them "
            "for having started at 0, and steps by their ratio."
        )
    else:
        why = f"{printable(type(optimizer).__name__)} is your own optimiser. This is what it gave."
        return Step(title, why, [], values=(w, gradient, new))
    why += " Weight decay, λ, also pulls each value toward 0." * bool(decay)
    terms |= {name: constant(*each) for name, each in (constants | {"lam": ("λ", decay)}).items()}
    return Step(title, why, [Equation(source, **terms) for source in sources])
