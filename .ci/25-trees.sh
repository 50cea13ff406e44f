#!/usr/bin/env bash
# Trees answer as XGBoost, LightGBM and CatBoost do, and the commands of docs/trees.md run as they are written.
set -euo pipefail
repo=$PWD
python=$(scripts/install-trees.sh)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{bin,models,app/cmd/server}
go build -o "$work/bin" ./cmd/mlpolicy
PATH=$work/bin:$(dirname "$python"):$PATH

python internal/model/trees/testdata/make.py "$work/models" 1
MLPOLICY_TREES=$work/models go test ./internal/model/trees -count=1 -run Libraries
go test ./internal/model/conformance -count=1 -run Trees

cd "$work/app"
go mod init example.com/app 2>/dev/null
cat >cmd/server/main.go <<'END'
package main

import "strconv"

func main() { println(strconv.Quote("served")) }
END
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$repo/docs/trees.md" >page.sh
bash -e page.sh >page.out
grep -q '^100 trees' page.out
[[ $(./server 2>&1) == '"served"' ]]
