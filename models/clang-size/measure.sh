#!/usr/bin/env bash
# Measures clang-size on programs that it was not trained on. It works in the current folder.
#
#	measure.sh sizes VERSION [TARGET]   linked bytes, with plain -Oz and with the policy
#	measure.sh builds VERSION           after sizes: compile time
#	measure.sh runs VERSION             after sizes: the programs' own tests under the policy, and run time
#
# $PROGRAMS may name only some programs, and $POLICY another model.
# It needs mlpolicy, clang-VERSION, dpkg-dev, python3-six and unicode-data, and for another TARGET, lld-VERSION and that target's libstdc++.
set -euo pipefail
source "$(dirname "$0")/debian.sh"
mode=$1 version=$2 target=${3:-}
policy=${POLICY:-clang-size}
top=$PWD
ninja=$top/src/ninja-build/src re2=$top/src/re2 xml=$top/src/tinyxml2 lua=$top/src/lua5.4/src zlib=$top/src/zlib
programs=(${PROGRAMS:-ninja re2 tinyxml2 lua zlib})

# enter BUILD PROGRAM goes to the folder of a program's plain or policy build, and sets the compilers for it.
enter() {
	mkdir -p "$top/measure/$version$target/$1/$2"
	cd "$top/measure/$version$target/$1/$2"
	local launcher=() flags=(-Oz -ffunction-sections -fdata-sections -DNDEBUG -w -Qunused-arguments -Wl,--gc-sections -s)
	[ "$1" = plain ] || launcher=(mlpolicy cc --inline "$policy")
	[ -z "$target" ] || flags+=(--target="$target" -fuse-ld="lld-$version")
	cc=("${launcher[@]}" "clang-$version" "${flags[@]}")
	cxx=("${launcher[@]}" "clang++-$version" "${flags[@]}")
}

# build_PROGRAM leaves the linked result in ./program. A library exports its own strong symbols.
build_ninja() {
	"${cxx[@]}" -DUSE_PPOLL -c $(ls "$ninja"/*.cc | grep -v -E 'test|bench|win32|browse|\.in\.cc')
	"${cxx[@]}" ./*.o -o program
}
build_re2() {
	PATH=/usr/bin:$PATH make -s -C "$re2" REBUILD_TABLES=1 re2/{perl_groups,unicode_casefold,unicode_groups}.cc # which Debian leaves out
	"${cxx[@]}" -fPIC -I"$re2" -c "$re2"/re2/*.cc "$re2"/util/{rune,strutil}.cc
	nm --defined-only -g ./*.o | awk 'BEGIN { print "{ global:" } $2 ~ /^[TDRB]$/ { print $3 ";" } END { print "local: *; };" }' >exports
	"${cxx[@]}" -shared -Wl,--no-undefined,--version-script=exports ./*.o -o program
}
build_tinyxml2() { "${cxx[@]}" "$xml"/{tinyxml2,xmltest}.cpp -o program; }
build_lua() {
	echo '#define DEB_HOST_MULTIARCH "any"' >lua5.4-deb-multiarch.h # as Debian's build writes it
	"${cc[@]}" -DLUA_USE_POSIX -I. $(ls "$lua"/*.c | grep -v luac.c) -lm -Wl,-E -o program
}
build_zlib() {
	"${cc[@]}" -DHAVE_UNISTD_H -c "$zlib"/*.c
	"${cc[@]}" -DHAVE_UNISTD_H -I"$zlib" "$zlib/test/minigzip.c" ./*.o -o program
}

# test_PROGRAM builds and runs the program's own tests, and leaves anything that run_PROGRAM needs.
ninja_library() { ls ./*.o | grep -v -x ./ninja.o; }
test_ninja() {
	"${cxx[@]}" -DUSE_PPOLL $(ls "$ninja"/*_test.cc | grep -v -E 'includes_normalize|msvc') "$ninja/test.cc" $(ninja_library) -o tests
	./tests
}
test_re2() {
	mkdir -p support
	(cd support && "${cxx[@]}" -I"$re2" -c "$re2"/re2/testing/{backtrack,dump,null_walker,regexp_generator,string_generator,tester}.cc "$re2"/util/{pcre,test}.cc)
	# All but the slow tests, as RE2's own `make test` has it.
	"${cxx[@]}" -I"$re2" "$re2"/re2/testing/{charclass,compile,filtered_re2,mimics_pcre,parse,possible_match,re2,re2_arg,regexp,required_prefix,search,set,simplify,string_generator}_test.cc \
		support/*.o ./*.o -o tests
	./tests
}
test_tinyxml2() { cp -r "$xml/resources" . && ./program; }
test_lua() { [ "$(run_lua)" = 99999 ]; } # Debian's package has no tests
test_zlib() { "${cc[@]}" -I"$zlib" "$zlib/test/example.c" ./*.o -o tests && ./tests; }

# run_PROGRAM does some work that is bound by the CPU.
run_ninja() {
	if [ ! -f build.ninja ]; then
		awk 'BEGIN { print "rule cc\n command = cc -c $in -o $out"; for (i = 1; i <= 60000; i++) printf "build o/%d.o: cc o/%d.o\n", i, i / 2; print "build o/0.o: phony" }' >build.ninja
	fi
	./program -t commands
}
run_re2() {
	if [ ! -f benchmark ]; then
		"${cxx[@]}" -I"$re2" "$re2"/re2/testing/possible_match_test.cc "$re2"/re2/testing/{regexp,string}_generator.cc "$re2"/util/test.cc ./*.o -o benchmark
	fi
	./benchmark
}
run_tinyxml2() { for _ in {1..10}; do test_tinyxml2; done; }
run_lua() { ./program -e 'local t = {} for i = 1, 300000 do t[i] = tostring(i) end table.sort(t) print(t[#t])'; }
run_zlib() { cat "$top"/src/{lua5.4/src,zlib}/*.[ch]{,,,,,} | ./program; }

# seconds COMMAND... prints the CPU time that a command takes.
seconds() {
	local TIMEFORMAT='%U %S'
	{ time "$@" >log 2>&1; } 2>&1 | awk '{ print $1 + $2 }' || { tail log >&2; return 1; }
}

least() { printf '%s\n' "$@" | sort -g | sed -n 1p; }

change() { awk -v before="$1" -v after="$2" 'BEGIN { printf "%s -> %s (%+.1f%%)", before, after, 100 * (after / before - 1) }'; }

# by_turns COMMAND... stands in for a compiler. It compiles each source without the policy and with it, and notes the times.
by_turns() {
	local word source sources=() command=()
	for word; do
		case $word in
		*.c | *.cc | *.cpp) sources+=("$word") ;;
		*) command+=("$word") ;;
		esac
	done
	for source in "${sources[@]}"; do
		seconds "${command[@]}" -c "$source" -o timed >>plain.seconds
		seconds mlpolicy cc --inline "$policy" "${command[@]}" -c "$source" -o timed >>policy.seconds
	done
}

fetch ninja-build re2 tinyxml2 lua5.4 zlib
declare -A result
for program in "${programs[@]}"; do
	case $mode in
	sizes)
		for build in plain policy; do
			enter $build "$program"
			"build_$program"
			result[$build]=$(size program | awk 'NR == 2 { print $1 + $2 }')
		done
		echo "$program: bytes $(change "${result[plain]}" "${result[policy]}")"
		;;
	builds)
		enter plain "$program"
		rm -f ./*.seconds
		cc=(by_turns "${cc[@]}") cxx=(by_turns "${cxx[@]}")
		"build_$program"
		for build in plain policy; do
			result[$build]=$(awk '{ sum += $1 } END { print sum }' $build.seconds)
		done
		echo "$program: seconds to compile $(change "${result[plain]}" "${result[policy]}")"
		;;
	runs)
		enter policy "$program"
		seconds "test_$program" >/dev/null
		result=()
		for _ in {1..15}; do
			for build in plain policy; do
				enter $build "$program"
				result[$build]+=" $(seconds "run_$program")"
			done
		done
		echo "$program: its tests pass, seconds to run $(change "$(least ${result[plain]})" "$(least ${result[policy]})")"
		;;
	esac
done
