"""What load.sh does to a bridge that is already in use."""

import shutil
from pathlib import Path

from benchmarks.measure import Failure, expect
from differential.daemons import Daemons, SwitchError

from .migrated import Migrated, add_bridge, load

BRIDGE = "used"
OLD = """\
group add group_id=1,type=all,bucket=output:1
group add group_id=999,type=all,bucket=output:2
flow add table=0,priority=65535,cookie=0xdead actions=group:999
flow add table=200,cookie=0xdead actions=group:1
"""


def check(switch: Daemons, migrated: Migrated) -> None:
    """`migrated` must have groups."""

    def ofctl(command: str, *args: str, stdin: str = "") -> str:
        return switch.run("ovs-ofctl", "-O", "OpenFlow13", "--no-stats", command, BRIDGE, *args, stdin=stdin)

    def held() -> tuple[list[str], list[str], str]:
        groups = [line for line in ofctl("dump-groups").splitlines() if "group_id" in line]
        return sorted(ofctl("dump-flows").splitlines()), sorted(groups), ofctl("get-frags").strip()

    def refused(folder: Path, why: str, *flags: str) -> None:
        try:
            load(switch, folder, BRIDGE, *flags)
        except SwitchError as error:
            expect(why in str(error), True, f"{why!r} in {str(error)!r}")
            expect(held(), old, f"the bridge after load.sh failed with {why!r}")
        else:
            raise Failure(f"load.sh did not fail with {why!r}")

    add_bridge(switch, BRIDGE, "dummy", {number: f"u{number}" for number in migrated.ports})
    ofctl("bundle", "-", stdin=OLD)
    old = held()
    edited = Path(shutil.copytree(migrated.folder, migrated.folder.with_name("edited")))
    flows, script = (edited / "flows.txt").read_text(), (edited / "load.sh").read_text()
    # Only the switch can tell that the last flow is bad, after it has taken all the others.
    (edited / "flows.txt").write_text(flows + "table=1 actions=group:12345\n")
    refused(edited, "OFPBAC_BAD_OUT_GROUP", "--unproved")
    refused(edited, "changed after the proof")
    (edited / "flows.txt").write_text(flows, newline="\r\n")
    (edited / "load.sh").write_text(script.replace("proved=yes", "proved=no"))
    refused(edited, "not proved")

    wanted = (migrated.device["flows"], migrated.device["groups"], "nx-match")
    for folder, flags in ((edited, ["--unproved"]), (migrated.folder, [])):
        load(switch, folder, BRIDGE, *flags)
        new_flows, new_groups, mode = held()
        expect((len(new_flows), len(new_groups), mode), wanted, "flows, groups and fragment mode")
        expect({*new_flows, *new_groups} & {*old[0], *old[1]}, set(), "what is left of the old flows and groups")
    switch.run("ovs-vsctl", "del-br", BRIDGE)
