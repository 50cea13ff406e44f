# Builds, tests and runs the programs that no bundled policy for clang is trained or tuned on. Each policy's measure.sh sources it,
# after it has set $version, $target and $level for clang, and the array policy_cc to the launcher with the policy.
source "$(dirname "${BASH_SOURCE[0]}")/sources.sh"
top=$PWD
ninja=$top/src/ninja-build/src re2=$top/src/re2 xml=$top/src/tinyxml2 lua=$top/src/lua5.4/src zlib=$top/src/zlib
minisat=$top/src/minisat2 zopfli=$top/src/zopfli/src/zopfli yaml=$top/src/libyaml
programs=(${PROGRAMS:-ninja re2 tinyxml2 minisat lua zlib zopfli libyaml})
read -r -a more_flags <<<"${FLAGS:-}"
folder=$top/measure/$version$level$target$(tr -c -d '[:alnum:]-' <<<"${FLAGS:-}")

# enter BUILD PROGRAM goes to the folder of a program's plain or policy build, and sets the compilers for it.
enter() {
	mkdir -p "$folder/$1/$2"
	cd "$folder/$1/$2"
	local launcher=() flags=("$level" -ffunction-sections -fdata-sections -DNDEBUG -w -Qunused-arguments -Wl,--gc-sections -s "${more_flags[@]}")
	[ "$1" = plain ] || launcher=("${policy_cc[@]}")
	[ -z "$target" ] || flags+=(--target="$target")
	[ -z "$target${FLAGS:-}" ] || flags+=(-fuse-ld="lld-$version")
	cc=("${launcher[@]}" "clang-$version" "${flags[@]}")
	cxx=("${launcher[@]}" "clang++-$version" "${flags[@]}")
}

# compile_PROGRAM leaves its objects in the current folder.
compile_ninja() { "${cxx[@]}" -DUSE_PPOLL -c $(ls "$ninja"/*.cc | grep -v -E 'test|bench|win32|browse|\.in\.cc'); }
compile_re2() {
	PATH=/usr/bin:$PATH make -s -C "$re2" REBUILD_TABLES=1 re2/{perl_groups,unicode_casefold,unicode_groups}.cc # which Debian leaves out
	"${cxx[@]}" -fPIC -I"$re2" -c "$re2"/re2/*.cc "$re2"/util/{rune,strutil}.cc
	# The library exports its own strong symbols.
	"llvm-nm-$version" --defined-only -g ./*.o | awk 'BEGIN { print "{ global:" } $2 ~ /^[TDRB]$/ { print $3 ";" } END { print "local: *; };" }' >exports
}
compile_tinyxml2() { "${cxx[@]}" -c "$xml"/{tinyxml2,xmltest}.cpp; }
compile_minisat() { "${cxx[@]}" -std=c++98 -I"$minisat" -c "$minisat"/minisat/{core/Solver,simp/*,utils/*}.cc; }
compile_lua() {
	echo '#define DEB_HOST_MULTIARCH "any"' >lua5.4-deb-multiarch.h # as Debian's build writes it
	"${cc[@]}" -DLUA_USE_POSIX -I. -c $(ls "$lua"/*.c | grep -v luac.c)
}
compile_zlib() { "${cc[@]}" -DHAVE_UNISTD_H -I"$zlib" -c "$zlib"/*.c "$zlib/test/minigzip.c"; }
compile_zopfli() { "${cc[@]}" -c "$zopfli"/*.c; }
compile_libyaml() {
	"${cc[@]}" -DYAML_VERSION_{MAJOR=0,MINOR=2,PATCH=5,STRING='"0.2.5"'} -I"$yaml/include" -c "$yaml"/src/*.c "$yaml/tests/example-reformatter-alt.c"
}

# set_link PROGRAM sets the command that links it as ./program.
set_link() {
	case $1 in
	ninja | tinyxml2) link=("${cxx[@]}" ./*.o) ;;
	minisat) link=("${cxx[@]}" ./*.o -lz) ;;
	re2) link=("${cxx[@]}" ./*.o -shared -Wl,--no-undefined,--version-script=exports) ;;
	lua) link=("${cc[@]}" ./*.o -lm -Wl,-E) ;;
	*) link=("${cc[@]}" ./*.o -lm) ;;
	esac
	link+=(-o program)
}

bytes() { size "$1" | awk 'NR == 2 { print $1 + $2 }'; }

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
test_tinyxml2() { cp -r "$xml/resources" . && "${runner[@]}" ./program; }
test_lua() { [ "$(run_lua)" = 99999 ]; } # Debian's package has no tests
test_zlib() { "${cc[@]}" -I"$zlib" "$zlib/test/example.c" $(ls ./*.o | grep -v minigzip) -o tests && ./tests; }
test_minisat() { run_minisat | grep -x UNSATISFIABLE; }
test_zopfli() { run_zopfli | gunzip | cmp - "$lua/lvm.c"; }
test_libyaml() { run_libyaml | cmp - <(cd ../../plain/libyaml && run_libyaml); }

# run_PROGRAM does some work that is bound by the CPU. The array runner may hold a tool to run the program under.
runner=()
run_ninja() {
	if [ ! -f build.ninja ]; then
		awk 'BEGIN { print "rule cc\n command = cc -c $in -o $out"; for (i = 1; i <= 60000; i++) printf "build o/%d.o: cc o/%d.o\n", i, i / 2; print "build o/0.o: phony" }' >build.ninja
	fi
	"${runner[@]}" ./program -t commands
}
run_re2() {
	if [ ! -f benchmark ]; then
		"${cxx[@]}" -I"$re2" "$re2"/re2/testing/possible_match_test.cc "$re2"/re2/testing/{regexp,string}_generator.cc "$re2"/util/test.cc ./*.o -o benchmark
	fi
	"${runner[@]}" ./benchmark
}
run_tinyxml2() { for _ in {1..10}; do test_tinyxml2; done; }
run_lua() { "${runner[@]}" ./program -e 'local t = {} for i = 1, 300000 do t[i] = tostring(i) end table.sort(t) print(t[#t])'; }
run_zlib() { cat "$top"/src/{lua5.4/src,zlib}/*.[ch]{,,,,,} | "${runner[@]}" ./program; }
run_minisat() { # Nine pigeons do not fit into eight holes. MiniSat's exit code for that is 20.
	awk 'BEGIN { for (p = 0; p < 9; p++) { for (h = 1; h <= 8; h++) printf "%d ", 8 * p + h; print 0
		for (q = 0; q < p; q++) for (h = 1; h <= 8; h++) print -(8 * p + h), -(8 * q + h), 0 } }' | "${runner[@]}" ./program || [ $? = 20 ]
}
run_zopfli() { "${runner[@]}" ./program -c "$lua/lvm.c"; }
run_libyaml() { seq -f '- {key: [%g, "text"]}' 50000 | "${runner[@]}" ./program; }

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
		seconds "${policy_cc[@]}" "${command[@]}" -c "$source" -o timed >>policy.seconds
	done
}

# time_builds PROGRAM prints how long its sources take to compile.
time_builds() {
	local build total=()
	enter plain "$1"
	rm -f ./*.seconds
	cc=(by_turns "${cc[@]}") cxx=(by_turns "${cxx[@]}")
	"compile_$1"
	for build in plain policy; do
		total+=("$(awk '{ sum += $1 } END { print sum }' $build.seconds)")
	done
	echo "$1: seconds to compile $(change "${total[@]}")"
}

# time_runs PROGRAM runs its own tests under the policy, and prints how long both builds take for some work.
time_runs() {
	local build
	local -A times
	enter policy "$1"
	seconds "test_$1" >/dev/null
	for _ in {1..15}; do
		for build in plain policy; do
			enter $build "$1"
			times[$build]+=" $(seconds "run_$1")"
		done
	done
	echo "$1: its tests pass, seconds to run $(change "$(least ${times[plain]})" "$(least ${times[policy]})")"
}

fetch ninja-build re2 tinyxml2 minisat2 lua5.4 zlib zopfli libyaml
