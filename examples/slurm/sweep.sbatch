#!/usr/bin/env bash
# One sweep as a Slurm job array, with a shard for each task. See docs/running.md.
#
#   sbatch --array=1-8 --gpus=1 sweep.sbatch FOLDER [ARGUMENTS OF ulpbench run]
#
# Submitting it again measures only the rows that FOLDER lacks. $ULPBENCH is the program, if it is not on the PATH.
# All nodes must share FOLDER. Submit the whole array: one with gaps, or of another size than FOLDER's, is refused.
#
# Ask for one model of card, and add --exclusive if other jobs disturb the times. Slurm shows each task only its own
# card, so do not pass --device. For errors alone, on CPU nodes, leave out --gpus and add --backend model.
#
#SBATCH --job-name=ulpbench
#SBATCH --output=ulpbench-%A-%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
set -euo pipefail
shopt -s nullglob

refuse() {
  echo "sweep.sbatch: $1" >&2
  exit 2
}

[[ -n ${SLURM_ARRAY_TASK_ID:-} && $# -ge 1 && $1 != -* ]] ||
  refuse "submit this as: sbatch --array=1-N sweep.sbatch FOLDER [ARGUMENTS OF ulpbench run]"
folder=$1
shift

count=$SLURM_ARRAY_TASK_COUNT
first=${SLURM_ARRAY_TASK_MIN:?}
shard=$((SLURM_ARRAY_TASK_ID - first + 1))
((SLURM_ARRAY_TASK_MAX - first + 1 == count)) || refuse "the array must have no gaps, as in --array=1-8"
for file in "$folder"/shard-*-of-*.json; do
  [[ $file == *-of-$count.json ]] || refuse "$file comes from an array of another size; keep that size, or choose another folder"
done

# A task that got no GPU should fail, and not fall back on the replay.
[[ " $* " == *" --backend"[\ =]* ]] || set -- "$@" --backend gpu
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$SLURM_CPUS_ON_NODE}

mkdir -p "$folder"
# With exec, Slurm waits for the program itself, which saves its finished rows when it is told to stop.
exec "${ULPBENCH:-ulpbench}" run "$@" --shard "$shard/$count" --resume --out "$folder/shard-$shard-of-$count.json"
