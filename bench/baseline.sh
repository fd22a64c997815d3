#!/usr/bin/env bash
# What people script when they have no drover: for each URL a worktree, a shallow
# clone, the worker and a commit on a branch of its own; then a merge for each.
#
#   baseline.sh WORKSPACE LIST SCRATCH WORKER JOBS
#
# It is tuned: each worktree is sparse, so that it does not hold the whole workspace.
set -euo pipefail
export workspace=$1 scratch=$3 worker=$4
list=$2 jobs=$5

analyse() {
  set -e
  local number=$1 url=$2
  local checkout=$scratch/checkout-$number clone=$scratch/clone-$number result=results/$number

  # Git cannot add two worktrees at once. Filling them needs no lock.
  flock "$scratch/turn" git -C "$workspace" worktree add --quiet --no-checkout -b "analysis-$number" "$checkout" HEAD
  git -C "$checkout" sparse-checkout set --sparse-index methods "$result"
  git -C "$checkout" checkout --quiet
  git clone --quiet --depth 1 "$url" "$clone"

  mkdir -p "$checkout/$result"
  cd "$checkout/$result"
  DROVER_TARGET=$url DROVER_SOURCE=$clone DROVER_OUTPUT=$PWD "$worker" </dev/null
  git add .
  git commit --quiet --message "Add the result of $url"
}
export -f analyse

mkdir -p "$scratch"
git -C "$workspace" config extensions.worktreeConfig true
parallel --will-cite --jobs "$jobs" --joblog "$scratch/jobs.log" analyse '{#}' '{}' :::: "$list"

count=$(wc -l <"$list")
for ((number = 1; number <= count; number++)); do
  git -C "$workspace" merge --quiet --no-edit "analysis-$number" >/dev/null
done
