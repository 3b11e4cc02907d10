"""Holds the fates of packets in the loaded bridge against those that `trace` gives them in the router."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.measure import Failure, expect
from differential.daemons import Daemons
from differential.fate import Fate, Tags
from differential.ovs_trace import trace
from differential.packets import Packet
from differential.product import Json, read_fates
from differential.trial import HASHES

from .aim import TAGGED, Aim, Fields, spell
from .migrated import Migrated, add_bridge, ask, load

BROADCAST_MAC = 0xFFFF_FFFF_FFFF
BRIDGE = "migrated"
# The least share of the packets that must be of each kind.
FLOORS = {"forwarded": 0.3, "routed": 0.15, "dropped": 0.1, "fragment routed": 0.005, "TTL 0 or 1": 0.005}
FLOORS |= {"TTL 2 routed": 0.001, "tagged": 0.005}
MAX_DRAWS_PER_PACKET = 30


@dataclass(frozen=True)
class Probe:
    fields: Fields
    packet: Packet
    tags: Tags
    # One for each pick that the select groups made.
    fates: set[Fate]

    def kinds(self) -> list[str]:
        outputs = [(port, dict(changes)) for fate in self.fates for port, changes in fate.outputs]
        routed = [port for port, changes in outputs if "nw_ttl" in changes]
        is_tagged = self.fields["vlan_tci"] & TAGGED
        kinds = {
            "forwarded": outputs,
            "routed": routed,
            "dropped": self.fates == {Fate()},
            "to the controller": any(fate.controller for fate in self.fates),
            "fragment routed": routed and self.fields["nw_frag"],
            "TTL 0 or 1": self.fields["nw_ttl"] < 2,
            "TTL 2 routed": routed and self.fields["nw_ttl"] == 2,
            "tagged": is_tagged,
            "tagged forwarded": outputs and is_tagged,
            "hairpin": f"{BRIDGE}/{self.packet.port}" in routed,
            "ECMP": routed and len(self.fates) > 1,
            "NAT": any({"nw_src", "nw_dst"} & changes.keys() for _, changes in outputs),
        }
        return [kind for kind, holds in kinds.items() if holds]


def check(binary: Path, switch: Daemons, migrated: Migrated, count: int, seed: int) -> Counter[str]:
    """Returns how many packets there were of each kind."""
    name = migrated.router.name
    add_bridge(switch, BRIDGE, "dummy", {number: f"p{number}" for number in migrated.ports})
    try:
        load(switch, migrated.folder, BRIDGE)
        _check_dump(binary, switch, migrated)
        probes = _probe(switch, migrated, count, Random(seed))
    finally:
        switch.run("ovs-vsctl", "del-br", BRIDGE)
    lines = "".join(f"{migrated.ports[it.packet.port]} {it.packet.header}\n" for it in probes)
    traces = ask(binary, "trace", _with_picked_macs(migrated), "--batch", stdin=lines)["traces"]
    wrong = []
    for probe, answer in zip(probes, traces, strict=True):
        wanted = _as_on_bridge(answer["fates"], migrated, probe)
        # Groups in a row share one hash, so the switch need not make every combination of picks.
        if not probe.fates <= wanted or len(probe.fates) < min(len(wanted), 2):
            fates = [" | ".join(sorted(map(str, it)))[:400] for it in (probe.fates, wanted)]
            wrong.append(f"{probe.packet}\n  switch: {fates[0]}\n  router: {fates[1]}")
    if wrong:
        raise Failure("\n".join([f"{name}: {len(wrong)} of {count} packets meet another fate", *wrong[:3]]))
    return Counter(kind for probe in probes for kind in probe.kinds())


def check_variety(migrated: Migrated, kinds: Counter[str], count: int) -> None:
    floors = FLOORS | dict.fromkeys(migrated.router.kinds, 0.005)
    rare = {kind: kinds[kind] for kind, floor in floors.items() if kinds[kind] < floor * count}
    expect(rare, {}, f"{migrated.router.name}: kinds of packet that were too rare")


def _check_dump(binary: Path, switch: Daemons, migrated: Migrated) -> None:
    """The switch may hold a flow otherwise than it was written, so the proof is repeated on its own words."""
    dump, router = migrated.folder.with_name(f"{migrated.folder.name}, dumped"), migrated.router
    dump.mkdir(exist_ok=True)
    for file, command in (("flows.txt", "dump-flows"), ("groups.txt", "dump-groups"), ("ports.txt", "show")):
        (dump / file).write_text(switch.run("ovs-ofctl", "-O", "OpenFlow15", "--no-names", command, BRIDGE))
    (dump / "samefate.yaml").write_text((migrated.folder / "samefate.yaml").read_text())
    expect((dump / "flows.txt").read_text().count(" actions="), migrated.device["flows"], f"{router.name}: flows held")
    verdict = ask(binary, "diff", router.folder, dump, "--ignore", router.ignored)["verdict"]
    expect(verdict, "equivalent", f"{router.name} against what the switch dumps")


def _probe(switch: Daemons, migrated: Migrated, count: int, rng: Random) -> list[Probe]:
    aim = Aim((migrated.folder / "flows.txt").read_text(), list(map(int, migrated.ports)), rng)
    probes: dict[Packet, Probe] = {}
    unsent = 0
    for draws in range(count * MAX_DRAWS_PER_PACKET):
        fields = aim.draw()
        packet = Packet(BRIDGE, str(fields["in_port"]), spell(fields))
        if packet in probes or _is_ignored(fields, migrated.router.ignored):
            continue
        first = trace(switch, packet, HASHES[0])
        routed_to = [int(port.split("/")[1]) for port, changes in first.fate.outputs if "nw_ttl" in dict(changes)]
        aim.note(fields, first.text, routed_to)
        # Packets that go nowhere would crowd out the others, unless the router forwards next to nothing.
        if not first.fate.outputs and unsent > len(probes) / 2 + 10 and draws < count * MAX_DRAWS_PER_PACKET / 2:
            continue
        unsent += not first.fate.outputs
        others = {trace(switch, packet, it).fate for it in HASHES[1:] if first.chose}
        probes[packet] = Probe(fields, packet, first.tags, {first.fate, *others})
        if len(probes) == count:
            return list(probes.values())
    raise Failure(f"{migrated.router.name}: only {len(probes)} distinct packets were found")


def _is_ignored(fields: Fields, words: str) -> bool:
    is_multicast = fields["dl_dst"] >> 40 & 1 or fields["nw_dst"] >> 28 == 0xE or fields["nw_dst"] == 0xFFFFFFFF
    return bool((is_multicast and "multicast" in words) or (fields["nw_frag"] and "fragments" in words))


def _with_picked_macs(migrated: Migrated) -> Path:
    """The router's files, and the MACs that `migrate` gave it."""
    folder = migrated.router.folder
    files = [f"{folder.name}/{file.name}" for file in sorted(folder.iterdir())]
    device = {"files": files, "macs": migrated.device["picked_macs"]}
    manifest = folder.with_name(f"{folder.name}.yaml")
    manifest.write_text(json.dumps({"version": 1, "devices": {migrated.device["name"]: device}}))
    return manifest


def _as_on_bridge(fates: list[Json], migrated: Migrated, probe: Probe) -> set[Fate]:
    """With ports by number, and the controller in the place of the router's CPU."""
    numbers = {name: number for number, name in migrated.ports.items()}
    for fate in fates:
        expect(fate["unknown"], None, f"{migrated.router.name}: what is unknown of a fate, despite the proof")
        # A relay's copies of a broadcast come from the CPU, so on a bridge the controller sends them.
        if fate["local"] and probe.fields["dl_dst"] == BROADCAST_MAC:
            fate["outputs"] = [output for output in fate["outputs"] if "nw_dst" not in output["set"]]
        fate["controller"], fate["local"] = fate["controller"] or fate["local"], False
        for output in fate["outputs"]:
            output["port"] = f"{BRIDGE}/{numbers[output['port']]}"
    return read_fates(fates, probe.tags)
