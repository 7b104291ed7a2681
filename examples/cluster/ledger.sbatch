#!/bin/bash
# A ledger, worked out by the tasks of a Slurm job.
#
#   sbatch --ntasks=250 ledger.sbatch TRACES LEDGER.json [--recipe FILE]
#
# Submit it from the directory that holds ledger-task.sh: Slurm runs a copy of this file, from elsewhere.
#SBATCH --job-name=warptally-ledger
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=2
#SBATCH --mem-per-cpu=1G
#SBATCH --time=00:15:00
set -euo pipefail
traces=$1 ledger=$2
shift 2
parts=$(mktemp -d "$ledger.parts.XXXXXX")

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "$SLURM_SUBMIT_DIR/ledger-task.sh" "$traces" "$parts" "$@"
"${WARPTALLY:-warptally}" merge "$parts" -o "$ledger"
rm -r "$parts"
