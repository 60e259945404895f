"""Invalid cases that are made from valid ones, by spoiling one input of one node."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from draw import Array, Draw
from harness import GraphDef, Input, Run, add_source, constant, describe, fed

MAX_SPECIMEN_BYTES = 6000  # keeps recordings small
SPECIMENS_PER_INPUT = 3
SPOILED = "spoiled_input"


@dataclass
class Specimen:
    """A graph, and those of its runs that succeed."""

    graph_def: GraphDef
    runs: list[Run]
    is_one_op: bool


@dataclass
class Mutant:
    label: str
    graph_def: GraphDef
    runs: list[Run]
    victim: str  # the node that should refuse
    is_declared: bool  # the graph gives every input's shape, so an import may refuse it


@dataclass
class Site:
    """An input whose value is known: a constant, or the same feed in every run."""

    specimen: Specimen
    node: int
    slot: int
    value: Array


def with_last(value: Array, element: int) -> Array | None:
    if value.dtype not in (np.int32, np.int64):
        return None
    changed = value.copy()
    changed.flat[-1] = element
    return changed


def lengthened(value: Array, axis: int) -> Array:
    """By two, since one more might only undo a broadcast."""
    return np.concatenate([value, value.take([0, 0], axis)], axis)


# Each gives None for a value that it does not apply to.
Mutation: TypeAlias = Callable[[Array], Array | None]
MUTATIONS: dict[str, Mutation] = {
    "an axis too many": lambda x: np.stack([x, x]),
    "an axis too few": lambda x: x[0, ...] if x.ndim > 0 else None,
    "a long first axis": lambda x: lengthened(x, 0) if x.ndim > 0 else None,
    "a long last axis": lambda x: lengthened(x, -1) if x.ndim > 1 else None,
    "no elements": lambda x: np.atleast_1d(x)[:0],
    "a large element": lambda x: with_last(x, 100),
    "a negative element": lambda x: with_last(x, -100),
}

# Where tfd differs on purpose, as docs/op-differences.md says. A number means that input alone.
DIFFERENCES = {
    ("BatchFunction", "a long first axis"),
    ("Conv2DBackpropInput", "no elements"),
    ("Conv3D", "a long last axis"),
    ("Conv3DBackpropFilter", "a long last axis", 0),
    ("Conv3DBackpropFilterV2", "a long last axis", 0),
    ("Conv3DBackpropInput", "a long last axis"),
    ("FusedPadConv2D", "a long first axis"),
    ("FusedPadConv2D", "no elements"),
    ("FusedResizeAndPadConv2D", "a long first axis"),
    ("FusedResizeAndPadConv2D", "no elements"),
    ("MaxPoolGradGradV2", "a large element"),
    ("QuantizedAdd", "no elements"),
    ("QuantizedMul", "no elements"),
    ("RaggedGather", "an axis too many", 2),
    ("RaggedTensorToTensor", "an axis too few"),
    ("RaggedTensorToTensor", "an axis too many"),
}


def known_values(specimen: Specimen) -> dict[str, Array]:
    # A control input puts a constant in a loop or a branch, where a placeholder cannot replace it.
    constants = (node for node in specimen.graph_def.node if node.op == "Const" and not node.input)
    values = {node.name: tf.make_ndarray(node.attr["value"].tensor) for node in constants}
    for name, value in specimen.runs[0].feeds.items():
        if all(run.feeds.get(name) is value for run in specimen.runs):
            values[name.removesuffix(":0")] = value
    return values


def byte_count(specimen: Specimen) -> int:
    feeds = (value for run in specimen.runs for value in run.feeds.values())
    sizes = (sum(map(len, v.flat)) if v.dtype == object else v.nbytes for v in feeds)
    return int(specimen.graph_def.ByteSize() + sum(sizes))


def find_sites(specimens: Sequence[Specimen]) -> dict[tuple[str, int], list[Site]]:
    """By op and input. TensorFlow skips many checks for empty tensors, so those are left out."""
    sites = defaultdict(list)
    for specimen in specimens:
        if byte_count(specimen) > MAX_SPECIMEN_BYTES:
            continue
        values = known_values(specimen)
        for index, node in enumerate(specimen.graph_def.node):
            known = {slot: values[name] for slot, name in enumerate(node.input) if name in values}
            if all(value.size > 0 for value in known.values()):
                for slot, value in known.items():
                    sites[node.op, slot].append(Site(specimen, index, slot, value))
    return sites


def declare_shapes(graph_def: GraphDef, feeds: dict[str, Array]) -> None:
    for node in graph_def.node:
        if (value := feeds.get(f"{node.name}:0")) is not None:
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(value.shape).as_proto())


def mutate(site: Site, given: Input, fault: str) -> Mutant:
    graph_def = tf.compat.v1.GraphDef()
    graph_def.CopyFrom(site.specimen.graph_def)
    feeds = add_source(graph_def, SPOILED, given)
    node = graph_def.node[site.node]
    node.input[site.slot] = SPOILED
    runs = [replace(run, feeds=run.feeds | feeds) for run in site.specimen.runs]
    is_declared = given.is_constant or given.shape is not None
    if is_declared:
        declare_shapes(graph_def, runs[0].feeds)
    label = f"{node.op} with {fault} in input {site.slot}: {describe(given)}"
    return Mutant(label, graph_def, runs, node.name, is_declared)


def candidates(draw: Draw, sites: list[Site], fault: str) -> Iterator[Mutant]:
    """Shapes are all declared, or the spoiled one not at all: some of TensorFlow's shape functions
    refuse what they know only in part. With several runs it is always hidden, so that the one
    that fails does not depend on what an import can notice."""
    for site in draw.sample(sites, SPECIMENS_PER_INPUT):
        value = MUTATIONS[fault](site.value)
        if value is not None:
            ways = [fed(value, None)]
            if site.specimen.is_one_op:
                ways += [constant(value), fed(value, value.shape)]
            yield mutate(site, draw.choice(ways), fault)


def find_mutants(draw: Draw, specimens: Sequence[Specimen]) -> Iterator[list[Mutant]]:
    """For each op, input and mutation, a few mutants of which one may prove invalid."""
    for (kind, slot), sites in sorted(find_sites(specimens).items()):
        simplest = [site for site in sites if site.specimen.is_one_op] or sites
        for fault in MUTATIONS:
            mutants = list(candidates(draw, simplest, fault))
            if mutants and DIFFERENCES.isdisjoint([(kind, fault), (kind, fault, slot)]):
                yield mutants
