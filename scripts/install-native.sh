#!/usr/bin/env bash
# Installs the C libraries of the native backends, and prints the variables that let cgo find them.
#
#   eval "$(scripts/install-native.sh tflite savedmodel)"
#   go install -tags tflite,savedmodel ./cmd/mlpolicy
#
# They go under $MLPOLICY_NATIVE, or else ~/.local/share/mlpolicy. What is already there is kept.
set -euo pipefail

prefix=$(realpath -m "${MLPOLICY_NATIVE:-${XDG_DATA_HOME:-$HOME/.local/share}/mlpolicy}")
tflite=$prefix/tflite-2.9
savedmodel=$prefix/tensorflow-2.19.1

fail() {
	echo "install-native.sh: $*" >&2
	exit 1
}

need() {
	command -v "$1" >/dev/null || fail "$2 needs $1, which is not on the PATH"
}

# The TensorFlow team publishes its build of TFLite's C library only inside this npm package.
install_tflite() {
	local arch
	case $(uname -m) in
	x86_64) arch=amd64 ;;
	aarch64) arch=arm64 ;;
	*) fail "there is no build of TFLite for $(uname -m)" ;;
	esac
	need npm tflite
	mkdir -p "$1/lib"
	cd "$1"
	local archive
	archive=$(npm pack --silent tfjs-tflite-node@0.0.2)
	echo "3be1632328a76a2475e5b6833253763c802c859433becb4d879ee1860e3b5284  $archive" | sha256sum --check --quiet
	tar xzf "$archive" --strip-components=2 package/cc_deps/include
	tar xzf "$archive" --strip-components=3 -C lib "package/cc_deps/linux_$arch/libtensorflowlite_c.so"
	rm "$archive"
	# go-tflite includes this header, which the package leaves out. The library has the functions.
	cat >include/tensorflow/lite/c/c_api_experimental.h <<-'END'
		#pragma once
		#include "tensorflow/lite/c/c_api.h"
		#include "tensorflow/lite/c/common.h"
		typedef enum { kTfLiteBuiltinAdd } TfLiteBuiltinOperator;
		void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions *options, bool enable);
		void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions *options, const char *name,
		    const TfLiteRegistration *kernel, int32_t min_version, int32_t max_version);
		void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions *options, TfLiteBuiltinOperator op,
		    const TfLiteRegistration *kernel, int32_t min_version, int32_t max_version);
		TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter *interpreter);
	END
}

install_savedmodel() {
	need micromamba savedmodel
	micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge 'libtensorflow=2.19.1=cpu*'
}

[ $# -gt 0 ] || fail "name the backends to install: tflite, savedmodel or both"
[ "$(uname -s)" = Linux ] || fail "it runs only on Linux; docs/backends.md says how to link a library of your own"
cflags=${CGO_CFLAGS:--O2 -g}
ldflags=${CGO_LDFLAGS:-}
for backend; do
	case $backend in
	tflite) dir=$tflite ;;
	savedmodel) dir=$savedmodel ;;
	*) fail "unknown backend '$backend': want tflite or savedmodel" ;;
	esac
	if [ ! -e "$dir/.installed" ]; then
		rm -rf "$dir"
		("install_$backend" "$dir") >&2
		touch "$dir/.installed"
	fi
	cflags+=" '-I$dir/include'"
	ldflags+=" '-L$dir/lib' '-Wl,-rpath,$dir/lib'"
	# The program itself asks for TensorFlow's libstdc++, or TFLite might first load the system's older one.
	[ "$backend" != savedmodel ] || ldflags+=' -Wl,--no-as-needed -lstdc++'
done
printf 'export CGO_ENABLED=1 CGO_CFLAGS=%q CGO_LDFLAGS=%q\n' "$cflags" "$ldflags"
