#!/usr/bin/env bash
# Times mlpolicy beside TFLite, XNNPACK, XLA AOT and ONNX Runtime, and prints a table.
#
#   scripts/peers.sh [MODEL_FOLDER...]
#
# Each folder needs a golden.log, and for XLA a saved_model/. It needs g++, npm and micromamba.
# The first run installs the peers, 3 GB, under ~/.local/share/mlpolicy. What it builds stays there too.
set -euo pipefail
repo=$(realpath "$(dirname "$0")/..")
[[ $# -gt 0 ]] || set -- "$repo"/testdata/models/{inline-clang19,inline-lstm,regalloc-evict,regalloc-priority,keras-embedding,go-starter}
peers=${XDG_DATA_HOME:-$HOME/.local/share}/mlpolicy/peers
harness=$repo/internal/logs/bench/peers/harness
cxx=(g++ -std=c++17 -O3 -DNDEBUG -w)

# digest FILE... names what is built from some files.
digest() { cat "$@" | sha256sum | cut -c1-16; }

built=$peers/$(digest "$harness"/*)
mkdir -p "$built"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install() {
	local dir=$peers/$1
	shift
	[[ -e $dir/installed ]] && return
	micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" >&2
	touch "$dir/installed"
}

# build NAME ARGUMENT... compiles a harness that serves every model.
build() {
	local name=$1
	shift
	[[ -e $built/$name ]] || "${cxx[@]}" "$@" -o "$built/$name"
	ln -s "$built/$name" "$work/$name"
}

# build_xla MODEL_FOLDER VECTORS CPU compiles the harness for one model and one kind of CPU.
build_xla() {
	install tf python=3.12 tensorflow-cpu=2.19.1
	local tf=$peers/tf/lib/python3.12/site-packages/tensorflow signature=serving_default out source
	local includes=(-I"$tf/include" -I"$tf/include/tensorflow/compiler" -I"$peers/tf/include")
	for source in cpu_function_runtime custom_call_status executable_run_options runtime_single_threaded_matmul_f32 xla_compiled_cpu_function; do
		[[ -e $built/$source.$3.o ]] ||
			"${cxx[@]}" -march="$3" "${includes[@]}" -c "$(find "$tf/xla_aot_runtime_src" -name $source.cc | head -n 1)" -o "$built/$source.$3.o"
	done
	grep -qa action_ "$1/golden.log" && signature=action
	out=$built/$(digest "$1"/saved_model/saved_model.pb* "$1/golden.log").$3
	if [[ ! -e $out/done ]]; then
		mkdir -p "$out"
		if "$peers/tf/bin/saved_model_cli" aot_compile_cpu --dir "$1/saved_model" --tag_set serve --signature_def_key $signature \
			--cpp_class Model --output_prefix "$out/model" --target_cpu "${xla_names[$3]:-$3}" --multithreading false >"$out/log" 2>&1; then
			"${cxx[@]}" -march="$3" "${includes[@]}" -I"$out" "$harness/xla.cc" "$out/model.o" "$built"/*."$3".o -o "$out/xla"
		fi
		touch "$out/done"
	fi
	[[ -e $out/xla ]] || echo "XLA cannot compile $1: see $out/log" >&2
	ln -s "$out/xla" "$work/xla-$2-${1##*/}"
}

native=$("$repo/scripts/install-native.sh" tflite)
(
	eval "$native"
	eval "lite=($CGO_CFLAGS $CGO_LDFLAGS -ltensorflowlite_c)"
	build tflite "$harness/tflite.cc" "${lite[@]}"
	build xnnpack -DXNNPACK "$harness/tflite.cc" "${lite[@]}"
)

install onnx 'onnxruntime-cpp=1.24.2=*cpu*'
build onnx "$harness/onnx.cc" -I"$peers/onnx/include/onnxruntime/core/session" -L"$peers/onnx/lib" -Wl,-rpath,"$peers/onnx/lib" -lonnxruntime

# XLA compiles for one kind of CPU, so it gets the best that fits each column of the table.
declare -A xla_names=([native]=icelake-server)
avx2=skylake
if grep -q AuthenticAMD /proc/cpuinfo; then
	avx2=znver3
	xla_names[native]=znver4 # the latest that this XLA knows
fi
for model; do
	[[ -d $model/saved_model ]] || continue
	build_xla "${model%/}" AVX2 $avx2
	if grep -q avx512_vbmi2 /proc/cpuinfo; then
		build_xla "${model%/}" AVX-512 native
	fi
done

go build -C "$repo" -o "$work" ./cmd/mlpolicy ./internal/logs/bench/peers
"$work/peers" "$work" "$@"
