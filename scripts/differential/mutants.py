"""Changes one flow of a pipeline."""

from dataclasses import dataclass, replace
from random import Random

from .fields import FIELDS, draw_term
from .generator import draw_match, with_actions
from .pipeline import Bridge, Flow, Pipeline, Style


@dataclass(frozen=True)
class Mutant:
    pipeline: Pipeline
    bridge: Bridge
    # The flow before the change, then after it unless it was deleted.
    flows: tuple[Flow, ...]


def draw_mutant(rng: Random, pipeline: Pipeline) -> Mutant:
    old = rng.choice(pipeline.bridges)
    while True:
        index = rng.randrange(len(old.flows))
        changed = _change(rng, pipeline.style, old, old.flows[index])
        if changed != (old.flows[index],):
            break
    new = replace(old, flows=old.flows[:index] + changed + old.flows[index + 1 :])
    bridges = tuple(new if bridge is old else bridge for bridge in pipeline.bridges)
    return Mutant(replace(pipeline, bridges=bridges), new, (old.flows[index], *changed))


def _change(rng: Random, style: Style, bridge: Bridge, flow: Flow) -> tuple[Flow, ...]:
    match rng.choice(["delete", "priority", "value", "actions", "drop an action", "swap actions", "add"]):
        # samefate refuses a bridge with nothing in table 0, taking it for part of a dump.
        case "delete" if flow.table or sum(other.table == 0 for other in bridge.flows) > 1:
            return ()
        case "priority":
            return (replace(flow, priority=rng.randrange(50)),)
        case "value":
            # The other terms are prerequisites of actions or of one another.
            free = [term for term in flow.terms if term.name in FIELDS and not term.name.startswith(("vlan", "icmpv6"))]
            old = rng.choice(free) if free else None
            terms = (draw_term(rng, FIELDS[term.name]) if term is old else term for term in flow.terms)
            return (replace(flow, terms=tuple(terms)),)
        case "actions":
            return (with_actions(rng, style, len(bridge.groups), flow),)
        case "add":
            added = Flow(flow.table, rng.randrange(50), *draw_match(rng, style, flow.table), ())
            return (flow, with_actions(rng, style, len(bridge.groups), added))
        case "drop an action" if flow.actions:
            index = rng.randrange(len(flow.actions))
            return (replace(flow, actions=flow.actions[:index] + flow.actions[index + 1 :]),)
        case "swap actions" if len(flow.actions) > 1:
            first, second, *rest = flow.actions
            return (replace(flow, actions=(second, first, *rest)),)
    return (flow,)
