#!/usr/bin/env bash
# Measures clang-evict on programs that it was not trained on, at -O2. It works in the current folder.
#
#	measure.sh scores VERSION         MLGO's score, from clang's own remarks, with stock clang and with the policy
#	measure.sh instructions VERSION   after scores: the instructions of a run, by cachegrind
#	measure.sh builds VERSION         after scores: compile time
#	measure.sh runs VERSION           after scores: the programs' own tests under the policy, and run time
#
# $PROGRAMS may name only some programs, and $POLICY another model.
# It needs mlpolicy, clang-VERSION, llvm-VERSION, valgrind, dpkg-dev, python3-six, unicode-data and zlib1g-dev.
set -euo pipefail
mode=$1 version=$2 target= level=-O2
policy_cc=(mlpolicy cc --evict "${POLICY:-clang-evict}")
source "$(dirname "$0")/../debian/programs.sh"

# scores BUILD PROGRAM prints each function's record and name, its score, and 1 if anything in it goes through the stack.
scores() {
	cd "$folder/$1/$2"
	awk '/^Name:/ { isTotal = $2 == "SpillReloadCopies"; stack = copies = 0 }
		/^Function:/ { name = FILENAME ":" $2 }
		$2 ~ /^Total/ { cost = substr($3, 2) + 0 }
		$2 ~ /^Total.*ReloadsCost/ { stack += 4 * cost }
		$2 ~ /^Total.*SpillsCost/ { stack += cost }
		$2 ~ /^TotalCopiesCost/ { copies = 0.2 * cost }
		/^\.\.\.$/ && isTotal { print name, stack + copies, (stack > 0) }' ./*.opt.yaml
}

# compare_scores PROGRAM prints the geometric mean over the functions that spill under stock clang.
# The cost of one copy is added to each score, since one may be 0.
compare_scores() {
	awk -v program="$1" 'FNR == NR { policy[$1] = $2; next }
		$3 { sum += log((policy[$1] + 0.2) / ($2 + 0.2)); count++ }
		END { printf "%s: %d functions spill, score %+.1f%%\n", program, count, 100 * (exp(sum / count) - 1) }' \
		<(scores policy "$1") <(scores plain "$1")
}

# instructions BUILD PROGRAM prints how many the program's work takes.
instructions() {
	enter "$1" "$2"
	rm -f cachegrind.out.*
	runner=(valgrind -q --tool=cachegrind --cache-sim=no)
	"run_$2" >/dev/null 2>&1
	awk '/^summary:/ { sum += $2 } END { printf "%.0f", sum }' cachegrind.out.*
}

for program in "${programs[@]}"; do
	case $mode in
	scores)
		for build in plain policy; do
			enter $build "$program"
			record=(-fsave-optimization-record -foptimization-record-passes=regalloc)
			cc+=("${record[@]}") cxx+=("${record[@]}")
			"compile_$program"
			set_link "$program"
			"${link[@]}"
		done
		compare_scores "$program"
		;;
	instructions) echo "$program: instructions $(change "$(instructions plain "$program")" "$(instructions policy "$program")")" ;;
	builds) time_builds "$program" ;;
	runs) time_runs "$program" ;;
	esac
done
