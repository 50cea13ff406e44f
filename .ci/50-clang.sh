#!/usr/bin/env bash
# mlpolicy cc, on Debian's clang 19 and 22.
set -euo pipefail

# The libclang packages hold the tables of options that the parser is checked against.
packages=(clang-19 clang-22 libclang-19-dev libclang-22-dev lld-19 lld-22 cmake make ccache)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
go test -tags clang -count=1 ./internal/llvm/...
