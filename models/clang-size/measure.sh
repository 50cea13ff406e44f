#!/usr/bin/env bash
# Measures clang-size on programs that it was not trained on. It works in the current folder.
#
#	measure.sh sizes VERSION [TARGET]   linked bytes, with stock clang and with the policy
#	measure.sh tuned VERSION [TARGET]   after sizes, with -flto: the bytes after `tune --link $TUNE`
#	measure.sh builds VERSION           after sizes: compile time
#	measure.sh runs VERSION             after sizes: the programs' own tests under the policy, and run time
#
# $FLAGS is added to every command, as in FLAGS='-flto -Wl,--icf=all'. $PROGRAMS may name only some programs, and $POLICY another model.
# It needs mlpolicy, clang-VERSION, lld-VERSION, dpkg-dev, python3-six, unicode-data and zlib1g-dev, and for another TARGET its libstdc++.
set -euo pipefail
mode=$1 version=$2 target=${3:-} level=-Oz
policy=${POLICY:-clang-size}
policy_cc=(mlpolicy cc --inline "$policy")
source "$(dirname "$0")/../debian/programs.sh"

declare -A result
for program in "${programs[@]}"; do
	case $mode in
	sizes)
		for build in plain policy; do
			enter $build "$program"
			if [ $build = policy ] && [[ ${FLAGS:-} == *-flto* ]]; then
				cp ../../plain/"$program"/* . # With -flto the policy leaves compiling to clang.
			else
				"compile_$program"
			fi
			set_link "$program"
			"${link[@]}"
			result[$build]=$(bytes program)
		done
		echo "$program: bytes $(change "${result[plain]}" "${result[policy]}")"
		;;
	tuned)
		enter plain "$program"
		set_link "$program"
		mlpolicy tune --policy "$policy" ${TUNE:---budget 3m} --out plan --link "${link[*]@Q}" 2>progress | sed -n 4,5p
		mlpolicy cc --inline "$policy" --plan plan "${link[@]}" -o tuned
		echo "$program: bytes $(change "$(bytes program)" "$(bytes tuned)")"
		;;
	builds) time_builds "$program" ;;
	runs) time_runs "$program" ;;
	esac
done
