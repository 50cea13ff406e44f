#!/usr/bin/env bash
# Measures the first build of a package, cmd/cover by default, from an empty cache, against plain go.
# Then it restores that cache as CI would on a new machine, and fails if the next build does any work.
set -euo pipefail
package=${1:-cmd/cover}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go -C "$(dirname "$0")/.." build -o "$work/mlpolicy" ./cmd/mlpolicy
unset MLPOLICY_CACHE
export CGO_ENABLED=0
TIMEFORMAT='%U %S'

# build NAME COMMAND... builds from an empty cache, and adds the CPU's seconds to NAME.times.
build() {
	local name=$work/$1
	shift
	rm -rf "$name.cache"
	{ time GOCACHE=$name.cache "$@" build -trimpath -ldflags='-s -w' -o "$name.bin" "$package" 2>&3; } 3>&2 2>>"$name.times"
}
seconds() { awk '{ sum += $1 + $2 } END { printf "%.1f", sum / NR }' "$work/$1.times"; }
megabytes() { du -sm "$work/$1.cache" | cut -f1; }

# Side by side, the two suffer alike from whatever else the machine is doing. The stock build is the shorter, so it is repeated.
build policy "$work/mlpolicy" go &
for _ in 1 2 3; do build stock go; done
wait $!
for name in stock policy; do
	echo "$name: $(seconds $name) s of CPU, $(megabytes $name) MB in the cache, a binary of $(wc -c <"$work/$name.bin") bytes"
done
awk "BEGIN { printf \"%.2f times the CPU, and %d MB more\n\", $(seconds policy) / $(seconds stock), $(megabytes policy) - $(megabytes stock) }"

touch "$work/mlpolicy" # as if it were installed anew
modules=$(go env GOMODCACHE)
again=$(HOME=$work/home GOMODCACHE=$modules GOCACHE=$work/policy.cache "$work/mlpolicy" go build -v -trimpath -o /dev/null "$package" 2>&1)
[ -z "$again" ] || { echo "the next build did work again: $again" >&2; exit 1; }
