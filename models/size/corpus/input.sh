#!/usr/bin/env bash
# Prints the path of the file that the named training program reads on standard input.
src=$(go env GOROOT)/src
case $1 in
asmfmt) echo "$src/crypto/internal/fips140/nistec/p256_asm_amd64.s" ;;
goldmark) echo "$src/cmd/compile/abi-internal.md" ;;
minify) echo "$src/internal/trace/traceviewer/static/webcomponents.min.js" ;;
wazero) echo "$(go list -m -f '{{.Dir}}' github.com/tetratelabs/wazero)/examples/allocation/tinygo/testdata/greet.wasm" ;;
*) echo "$src/net/http/server.go" ;;
esac
