#!/usr/bin/env bash
# Makes ../std.pgo, which says where the runtime and the standard library spend their time in the training programs,
# and which of their functions are idle there. The second goes by the counts, so run count.sh first.
# No two profiles are alike, so the file is kept and training only reads it.
set -euo pipefail
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# The overlay adds the profiler to each program.
entries=$(for program in train/*; do echo "\"$program/profiler.go\": \"stdprofile/testdata/profiler.go\""; done | paste -sd,)
echo "{\"Replace\": {$entries}}" >"$tmp/overlay.json"
CGO_ENABLED=0 go build -trimpath -overlay "$tmp/overlay.json" -ldflags='-s -w' -o "$tmp/bin/" ./train/...

for program in "$tmp"/bin/*; do
	name=$(basename "$program")
	for threads in 1 4; do
		GOMAXPROCS=$threads "$program" "$tmp/$name.$threads.pprof" <"$(./input.sh "$name")"
	done
done
CGO_ENABLED=0 go build -gcflags=all=-l -ldflags=-w -o "$tmp/whole/" ./train/...
go run ./stdprofile "$tmp"/*.pprof | CGO_ENABLED=0 go run ./stdidle counts "$tmp/whole" >"$tmp/std.pgo"
mv "$tmp/std.pgo" ../std.pgo
