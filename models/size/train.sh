#!/usr/bin/env bash
# Trains the two bundled Go policies again, and generates their Go packages.
# It reads corpus/counts and std.pgo, which corpus/count.sh and corpus/profile.sh make.
set -euo pipefail
cd "$(dirname "$0")"
export GOTOOLCHAIN=go1.26.8 CGO_ENABLED=0 GOFLAGS= GOWORK=off
bin=$(mktemp -d)
trap 'rm -rf "$bin"' EXIT
go build -o "$bin" ../../cmd/mlpolicy

cd corpus
train() {
	GOOS=linux GOARCH=amd64 GOAMD64=v1 "$bin/mlpolicy" train "$@" --counts counts --held-out cmd/link \
		./train/... cmd/{asm,cgo,cover,gofmt,pprof}
}
train --out .. --speed 1.5 --rounds 2
train --out ../../speed --speed 25 --rounds 1 --init ..
go generate -C ../.. .
