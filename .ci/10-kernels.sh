#!/bin/bash
# The kernels are what their generator writes, and give the same bits on every kind of CPU.
set -euo pipefail
apt-get -o DPkg::Lock::Timeout=600 install -y -qq qemu-user >/dev/null

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
(cd evaluator/kernels/gen && go vet -tags purego . && staticcheck -tags purego . && go run -tags purego . "$fresh")
for file in "$fresh"/*; do
	cmp "$file" "evaluator/kernels/${file##*/}"
done

digest() { "$@" -v -run 'SameBits|Fused|Reductions|Buckets|Functions|Convert' ./evaluator/kernels ./internal/model/optimize | tee >(cat >&2) | grep -o 'digest [0-9a-f]*'; }
native=$(digest go test)
avx2=$(digest go test -exec "qemu-x86_64 -cpu max") # qemu has no AVX-512
portable=$(digest go test -tags purego)
fused=$(digest env GOAMD64=v3 go test -tags purego)
neon=$(digest env GOARCH=arm64 go test -exec qemu-aarch64)
[ "$native $native $native $native" = "$avx2 $portable $fused $neon" ] || { echo 'the kernels disagree'; exit 1; }
