#!/bin/bash
# A ledger, worked out by the processes of an MPI job.
#
#   MPIRUN='mpirun -np 64 --hostfile hosts' ledger-mpirun.sh TRACES LEDGER.json [--recipe FILE]
#
# TRACES, the directory of LEDGER.json and this directory must be on a file system that all nodes see.
set -euo pipefail
traces=$1 ledger=$2
shift 2
export WARPTALLY=${WARPTALLY:-warptally}
read -ra mpirun <<<"${MPIRUN:-mpirun}"
parts=$(mktemp -d "$ledger.parts.XXXXXX")

"${mpirun[@]}" env WARPTALLY="$WARPTALLY" "$(dirname "$(realpath "$0")")/ledger-task.sh" "$traces" "$parts" "$@"
"$WARPTALLY" merge "$parts" -o "$ledger"
rm -r "$parts"
