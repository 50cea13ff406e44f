#!/usr/bin/env bash
# The release guide's GoReleaser recipe, as it is written, in a folder with a space in its name.
set -euo pipefail
repo=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
micromamba create --yes --quiet --prefix "$work/tools" --override-channels --channel conda-forge goreleaser=2.11.2
go build -o "$work/bin/" ./cmd/mlpolicy
export PATH=$work/bin:$PATH

mkdir -p "$work/my app/cmd/server"
cd "$work/my app"
printf 'module example.com/app\n\ngo 1.26\n' >go.mod
printf 'package main\n\nfunc one() int { return 1 }\n\nfunc main() { println(one()) }\n' >cmd/server/main.go
printf 'mlpolicy plan 1\n\ncommand example.com/app/cmd/server\nnoinline call main.main > one\n' >mlpolicy.plan
sed -n '/^```yaml/,/^```$/{/^```/!p}' "$repo/docs/release.md" >.goreleaser.yaml
release() { "$work/tools/bin/goreleaser" build --snapshot --clean; }

release
for arch in amd64 arm64; do
	CGO_ENABLED=0 GOARCH=$arch mlpolicy go --strict build -trimpath -ldflags='-s -w' -o direct ./cmd/server
	go version -m direct | grep mlpolicy.plan
	cmp direct dist/*_linux_"$arch"*/server
done

# The recipe's hook stops a release that has lost the flag.
sed -i 's/, -toolexec=mlpolicy toolexec//' .goreleaser.yaml
if release; then
	echo 'a stock binary passed for ours' >&2
	exit 1
fi
