"""The steps in order: forward, the cost, backward, the update and the new cost."""

from __future__ import annotations

from collections.abc import Iterator

from .equation import headline
from .nodes import Graph, Node
from .rules import rule_for
from .rules.base import Rule
from .rules.costs import CostRule
from .rules.updates import update
from .step import Phase, Step
from .typeset import figure


def solve(graph: Graph, digits: int) -> list[Step]:
    record = graph.record
    rules = {node: rule_for(node) for node in graph.forward}
    steps = [_placed(rule.forward(), "forward", node) for node, rule in rules.items()]
    cost, error = CostRule(graph, record.output, record.cost).steps()
    steps.append(cost)
    if error:
        error.phase = "backward"
        steps += _join_activations([error, *_backward(graph.chain, rules)])
    for node in graph.nodes:
        for name, parameter in node.parameters.items():
            step = update(record, f"{node.layer.path}.{name}", parameter, node.gradients[name])
            steps.append(_placed(step, "update", node, name))
    return [*steps, _new_cost(graph, digits)]


def _placed(step: Step, phase: Phase, node: Node, parameter: str = "") -> Step:
    step.phase, step.layer = phase, node.layer.path
    step.parameter = parameter and f"{step.layer}.{parameter}"
    return step


def _backward(chain: list[Node], rules: dict[Node, Rule]) -> Iterator[Step]:
    for node in reversed(chain):
        if node.error:
            rule = rules[node]
            yield from (_placed(step, "backward", node) for step in rule.arrival())
            for arm in node.arms:
                yield from _backward(arm, rules)
            for name in reversed(node.parameters):
                yield _placed(rule.gradient(name), "backward", node, name)
            if node.error_below:
                yield _placed(rule.backward(), "backward", node)


def _join_activations(steps: list[Step]) -> list[Step]:
    """The book finds δ in one step: from the cost or the weights above, then through φ′."""
    joined = steps[:1]
    for step in steps[1:]:
        above, last = joined[-1], step.equations[-1].quantities if step.equations else {}
        from_cost = above is steps[0] and bool(above.equations)
        follows = "slope" in last and last["d"].name == above.name and not last["g"].symbol.tag
        from_weights = above.headline and len(above.equations) == 1
        if follows and (from_cost or from_weights):
            if from_cost:
                step.title = above.title
            else:
                dense = above.equations[0].quantities
                more = {"w": dense["w"], "above": dense["d"]}
                step.headline = headline("g = (w.T @ above) * slope", **last, **more)
                step.title = "Error of the hidden layer"
            step.equations = [*above.equations, *step.equations]
            step.why = f"{above.why} {step.why}"
            joined.pop()
        joined.append(step)
    return joined


def _new_cost(graph: Graph, digits: int) -> Step:
    record = graph.record
    step, _ = CostRule(graph, record.new_output, record.new_cost, "new").steps()
    change = record.new_cost - record.cost
    old, by = figure(record.cost, digits), figure(abs(change), digits)
    if change < 0:
        verdict = f"The cost fell by {by}, from {old}. Training is this step, many times over."
    elif change == 0:
        verdict = f"The cost is still {old}."
    elif change > 0:
        verdict = (
            f"The cost rose by {by}, from {old}: a gradient holds only nearby, and a large "
            "rate, momentum or weight decay can carry a step uphill."
        )
    else:
        verdict = "The cost is not a finite number."
    step.title, step.phase = "New cost", "update"
    step.why = f"The same batch goes forward again, through the new weights. {verdict}"
    return step
