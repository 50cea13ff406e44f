#!/usr/bin/env bash
# Tries to break the promises of docs/safety.md with extreme and erratic policies: the short tests of the standard
# library and of other modules, the programs of GOROOT/test, nine targets, and the machine code of cmd/go.
# It needs gcc, node, qemu-user and a CPU with FMA, and takes about half an hour of CPU time for each policy.
#
#	scripts/go-safety.sh
#	scripts/go-safety.sh -policies erratic-7,/models/mine -run StandardLibrary -packages 'net/...'
#	GOTOOLCHAIN=go1.27.3 scripts/go-safety.sh -skip CompilerSuite
#
# The flags are those of go test and of internal/golang/gotool/safety_test.go.
set -euo pipefail
cd "$(dirname "$0")/../internal/golang/gotool"
exec go test -tags safety -count=1 -timeout=0 "$@"
