#!/usr/bin/env bash
# mlpolicy go: a sample of scripts/go-safety.sh, on both supported versions of Go.
set -euo pipefail

type qemu-aarch64 >/dev/null 2>&1 || apt-get install -y -qq --no-install-recommends qemu-user >/dev/null
type node >/dev/null 2>&1 || apt-get install -y -qq --no-install-recommends nodejs >/dev/null

scripts/go-safety.sh -run 'Scripts|PortableKernels|SharedBodies|Promises$|EachCheck|Targets|Wasm|StandardLibrary|Modules|CompilerSuite' \
	-policies erratic-1 -large cmd/pprof -commands cmd/pprof -sample 25 -targets 'linux/arm64 linux/386 windows/amd64 js/wasm' \
	-packages 'bytes encoding/json hash/maphash iter reflect slices sync unique weak' -modules github.com/cespare/xxhash/v2@v2.3.0
go test -tags safety ./internal/golang/toolchain
GOTOOLCHAIN=go1.27.3 go test -tags safety ./internal/golang/toolchain
suite=$(go env GOROOT)/test
GOTOOLCHAIN=go1.27.3 scripts/go-safety.sh -run 'Cases|Wasm|EveryFlag|SharedBodies|CompilerSuite' -skip 'Cases/(size|go-never|go-always)' \
	-policies erratic-1 -large cmd/pprof -sample 25 -suite "$suite"
