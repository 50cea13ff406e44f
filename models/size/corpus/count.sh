#!/usr/bin/env bash
# Records in counts/ how often each block of the training programs runs.
#
#	count.sh [PROGRAM...]    by default, all of them
#
# The runtime's counts vary from run to run, so the files are kept and training only reads them.
set -euo pipefail
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
programs=("${@:-...}")

CGO_ENABLED=0 go build -trimpath -cover -covermode=count -coverpkg=all -ldflags='-s -w' -o "$tmp/bin/" "${programs[@]/#/./train/}"
mkdir -p counts
for program in "$tmp"/bin/*; do
	name=$(basename "$program")
	mkdir "$tmp/$name"
	GOCOVERDIR=$tmp/$name GOMAXPROCS=1 "$program" <"$(./input.sh "$name")"
	go tool covdata textfmt -i "$tmp/$name" -o "$tmp/all"
	# A block that runs less than once in 200,000 statements costs nothing, whatever is decided there.
	awk 'NR == FNR { total += $2 * $3; next } FNR == 1 || $3 * 200000 >= total' "$tmp/all" "$tmp/all" >"counts/$name.cover"
done
