#!/usr/bin/env bash
# The commands in the recipes for GitHub Actions, Docker, Nix and -modfile. No runner or engine is here, so this script stands
# in for each, with this checkout for the published module. The first three must give the same binary.
set -euo pipefail
repo=$PWD
recipes=$repo/examples/release
module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
apt-get -o DPkg::Lock::Timeout=600 install -y -q --no-install-recommends nix-bin >/dev/null
micromamba create --yes --quiet --prefix "$work/tools" --override-channels --channel conda-forge actionlint=1.7.12

mkdir -p "$work/app/cmd/server"
cd "$work/app"
printf 'module example.com/app\n\ngo 1.26\n' >go.mod
printf 'package main\n\nfunc main() { println("hello") }\n' >cmd/server/main.go
GOCACHE=$(go env GOCACHE)
export GOCACHE CGO_ENABLED=0

echo '-- GitHub Actions'
# Actionlint reads only the outside of an action, so the action's steps also go into a workflow of their own.
mkdir -p "$work/lint/"{.git,.github/workflows}
cp "$repo/action.yml" "$work/lint"
sed "s|uses: ${module#github.com/}@.*|uses: ./|" "$recipes/workflow.yml" >"$work/lint/.github/workflows/recipe.yml"
grep -q 'uses: \./' "$work/lint/.github/workflows/recipe.yml"
{
	printf 'on: push\njobs:\n  action:\n    runs-on: ubuntu-latest\n    steps:\n'
	sed '1,/^  steps:/d' "$repo/action.yml"
} >"$work/lint/.github/workflows/steps.yml"
(cd "$work/lint" && PATH=$work/tools/bin:$PATH actionlint)

export GITHUB_ACTION_PATH=$repo RUNNER_TEMP=$work GITHUB_OUTPUT=$work/output GITHUB_PATH=$work/path
awk '/^    [-#] /{script=0} script; /run: \|$/{script=1}' "$repo/action.yml" | GOOS=plan9 bash -ex
grep -Fx "cache=$GOCACHE" "$GITHUB_OUTPUT"
PATH=$(cat "$GITHUB_PATH"):$PATH
sed -n 's/^ *- run: //p' "$recipes/workflow.yml" | bash -ex
go version -m server | grep mlpolicy.policy
mv server "$work/wanted"

echo '-- Docker'
sed -n "s|^RUN go install $module.*||; s/^RUN //p" "$recipes/Dockerfile" >"$work/layers"
head -n 1 "$work/layers" | (cd / && MLPOLICY_CACHE=$work/image bash -e 2>&1) | grep 'mlpolicy: building'
tail -n +2 "$work/layers" | MLPOLICY_CACHE=$work/image bash -e 2>"$work/later"
if grep 'mlpolicy: building' "$work/later"; then
	echo 'the tools were not all in their own layer' >&2
	exit 1
fi
cmp server "$work/wanted"

echo '-- Nix'
# These are the variables that buildGoModule sets. Nix's HOME cannot be made.
attributes="import $recipes/package.nix { buildGo126Module = attributes: attributes; fetchFromGitHub = null; }"
phase=$(nix-instantiate --store dummy:// --eval --json --expr "($attributes).preBuild" | sed 's/^"//; s/\\n"$//; s/\\"/"/g')
HOME=/proc/homeless-shelter GOPATH=$work/go GOFLAGS=-trimpath GOPROXY=off bash -exc "$phase; go install -ldflags='-s -w' ./cmd/server"
cmp "$work/go/bin/server" "$work/wanted"

echo '-- A go.mod of its own'
cp go.mod "$work/go.mod"
rm server
# The modules that this checkout needs are in the cache by now, so no registry is asked about the checkout itself.
GOPROXY=file://$(go env GOMODCACHE)/cache/download
export GOPROXY GOSUMDB=off
sed -n "/-modfile=mlpolicy.mod/{/^go /p}; /^go mod init/a go mod edit -replace=$module=$repo mlpolicy.mod" "$repo/docs/release.md" | bash -ex
cmp go.mod "$work/go.mod"
# A binary names the version of mlpolicy that built it, and this one is a dependency.
cmp <(go version -m server | grep mlpolicy.model) <(go version -m "$work/wanted" | grep mlpolicy.model)
