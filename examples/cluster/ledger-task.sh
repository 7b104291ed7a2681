#!/bin/bash
# One task's share of a ledger: every TASKS-th trace of a directory, from the TASK-th, as one part.
#
#   ledger-task.sh TRACES PARTS [OPTIONS OF `warptally report ledger`]
#
# Slurm or MPI says which task this is. TRACES holds one file for each rank.
set -euo pipefail
traces=$1 parts=$2
shift 2
task=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${SLURM_PROCID:?run this with srun or mpirun}}}
tasks=${OMPI_COMM_WORLD_SIZE:-${PMI_SIZE:-${SLURM_NTASKS:?}}}

# Every node must list the files in the same order.
LC_ALL=C
shopt -s nullglob
all=("$traces"/*.{json,json.gz,json.zst,sqlite,nsys-rep})
mine=()
for ((at = task; at < ${#all[@]}; at += tasks)); do
    # Plain JSON with no event in it is some other file.
    [[ ${all[at]} != *.json ]] || grep -q '"ph"' "${all[at]}" || continue
    mine+=("${all[at]}")
done
((${#mine[@]})) || exit 0

# Status 4 means that a trace was cut short. The part is written, and the merged ledger will say so.
"${WARPTALLY:-warptally}" report ledger "${mine[@]}" "$@" --part -o "$parts/$task.part.json" || (($? == 4))
