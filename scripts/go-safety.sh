#!/usr/bin/env bash
# Tries to break the Go inliner's safety rules with extreme and erratic policies: the standard
# library's short tests, the programs of GOROOT/test, eight targets, and cmd/go's shared bodies.
# It needs gcc, node and qemu-user, and takes about half an hour of CPU time for each policy.
#
#	scripts/go-safety.sh
#	scripts/go-safety.sh -policies erratic-7,/models/mine -run StandardLibrary -packages 'net/...'
#	GOTOOLCHAIN=go1.27.3 scripts/go-safety.sh -skip CompilerSuite
#
# The flags are those of go test and of internal/golang/gotool/safety_test.go.
set -euo pipefail
cd "$(dirname "$0")/../internal/golang/gotool"
exec go test -tags safety -count=1 -timeout=0 "$@"
