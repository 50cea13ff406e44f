#!/usr/bin/env bash
# What a stranger does: embed the library, open a report, and install the command.
set -euo pipefail
type chromium >/dev/null 2>&1 || apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null

go test -C examples/cse ./...
go test -race . ./evaluator ./evaluator/{aot,interp} ./internal/logs/replay
go test -tags browser -count=1 ./internal/golang/report
go test -tags install -count=1 ./cmd/mlpolicy -run Install
for target in darwin/arm64 windows/amd64; do
	GOOS=${target%/*} GOARCH=${target#*/} go vet ./cmd/mlpolicy
done
