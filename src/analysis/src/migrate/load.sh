#!/bin/sh
# Written by samefate migrate.
# Replaces all flows and groups of a bridge with those in this folder, in one transaction.
# Number the bridge's ports first as ports.txt does: ovs-vsctl set interface NAME ofport_request=NUMBER
set -eu

here=$(dirname -- "$0")
proved=no
# Of the groups and flows as they were written.
checksum=unknown

if [ "${1:-}" = --unproved ]; then
    shift
elif [ "$proved" != yes ]; then
    echo "error: these flows were not proved equivalent to the router; add --unproved to load them anyway" >&2
    exit 1
elif [ "$(cat -- "$here/groups.txt" "$here/flows.txt" | tr -d '\r' | cksum | cut -d ' ' -f 1)" != "$checksum" ]; then
    echo "error: the flows or groups changed after the proof; check them with samefate diff, then add --unproved" >&2
    exit 1
fi
if [ $# -ne 1 ]; then
    echo "usage: load.sh [--unproved] BRIDGE" >&2
    exit 2
fi

bundle=$(mktemp)
trap 'rm -f -- "$bundle"' EXIT
printf 'flow delete\ngroup delete\n' >"$bundle"
sed -n 's/^[[:space:]]*[^#[:space:]]/group add &/p' <"$here/groups.txt" >>"$bundle"
sed -n 's/^[[:space:]]*[^#[:space:]]/flow add &/p' <"$here/flows.txt" >>"$bundle"

ovs-ofctl -O OpenFlow13 bundle -- "$1" "$bundle"
# Otherwise a first fragment would meet the access lists without its ports.
ovs-ofctl -O OpenFlow13 set-frags -- "$1" nx-match
