#!/usr/bin/env bash
# Times mlpolicy beside TFLite, XNNPACK, XLA AOT and ONNX Runtime, and prints a table.
#
#   scripts/peers.sh [MODEL_FOLDER...]
#
# Each folder needs a golden.log, and for XLA a saved_model/. It needs g++, npm and micromamba.
# The first run installs the peers, 3 GB, under ~/.local/share/mlpolicy.
set -euo pipefail
repo=$(realpath "$(dirname "$0")/..")
[[ $# -gt 0 ]] || set -- "$repo"/testdata/models/{inline-clang19,inline-lstm,regalloc-evict,regalloc-priority,keras-embedding,go-starter}
peers=${XDG_DATA_HOME:-$HOME/.local/share}/mlpolicy/peers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
harness=$repo/internal/logs/bench/peers/harness
cxx=(g++ -std=c++17 -O3 -march=native -DNDEBUG -w)

install() {
	local dir=$peers/$1
	shift
	[[ -e $dir/installed ]] || micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" >&2
	touch "$dir/installed"
}

native=$("$repo/scripts/install-native.sh" tflite)
(
	eval "$native"
	eval "lite=($CGO_CFLAGS $CGO_LDFLAGS -ltensorflowlite_c)"
	"${cxx[@]}" "$harness/tflite.cc" "${lite[@]}" -o "$work/tflite"
	"${cxx[@]}" -DXNNPACK "$harness/tflite.cc" "${lite[@]}" -o "$work/xnnpack"
)

install onnx 'onnxruntime-cpp=1.24.2=*cpu*'
"${cxx[@]}" "$harness/onnx.cc" -I"$peers/onnx/include/onnxruntime/core/session" -L"$peers/onnx/lib" -Wl,-rpath,"$peers/onnx/lib" \
	-lonnxruntime -o "$work/onnx"

# compile_xla MODEL_FOLDER builds the harness for one model, tuned for this CPU.
compile_xla() {
	install tf python=3.12 tensorflow-cpu=2.19.1
	local tf=$peers/tf/lib/python3.12/site-packages/tensorflow out=$work/${1##*/} cpu signature=serving_default source
	local includes=(-I"$tf/include" -I"$tf/include/tensorflow/compiler" -I"$peers/tf/include")
	for source in cpu_function_runtime custom_call_status executable_run_options runtime_single_threaded_matmul_f32 xla_compiled_cpu_function; do
		[[ -e $peers/$source.o ]] ||
			"${cxx[@]}" "${includes[@]}" -c "$(find "$tf/xla_aot_runtime_src" -name $source.cc | head -n 1)" -o "$peers/$source.o"
	done
	cpu=$(g++ -march=native -Q --help=target | sed -n 's/^ *-march=\s*//p' | head -n 1)
	grep -q avx512f /proc/cpuinfo && [[ $cpu == znver* ]] && cpu=znver4 # the latest that this XLA knows
	grep -qa action_ "$1/golden.log" && signature=action
	mkdir -p "$out"
	"$peers/tf/bin/saved_model_cli" aot_compile_cpu --dir "$1/saved_model" --tag_set serve --signature_def_key $signature \
		--cpp_class Model --output_prefix "$out/model" --target_cpu "$cpu" --multithreading false >"$out/log" 2>&1 ||
		{ echo "XLA cannot compile $1" >&2 && return; }
	"${cxx[@]}" "${includes[@]}" -I"$out" "$harness/xla.cc" "$out/model.o" "$peers"/*.o -o "$out/xla"
}
for model; do
	[[ ! -d $model/saved_model ]] || compile_xla "${model%/}"
done

go build -C "$repo" -o "$work" ./cmd/mlpolicy ./internal/logs/bench/peers
"$work/peers" "$work" "$@"
