#!/usr/bin/env bash
# mlpolicy verify reads each kind of executable, on both supported versions of Go. Each target costs a build of the runtime.
set -euo pipefail

go test -count=1 ./internal/golang/verify -damage 200 \
	-targets 'linux/arm64,-buildmode=pie linux/amd64,GOAMD64=v3 windows/amd64 darwin/amd64 linux/386 linux/s390x'
GOTOOLCHAIN=go1.27.3 go test -count=1 ./internal/golang/verify
