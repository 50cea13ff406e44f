# Gets the C and C++ programs that the bundled policies for clang are trained and measured on.
# It is sourced, on Debian 12, in a folder to work in.

# fetch PACKAGE... unpacks each of Debian's source packages into src/PACKAGE.
# It keeps its own list of packages, so it needs no root and changes nothing in /etc.
fetch() {
	local apt=(apt-get -qq -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts=-
		-o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt")
	mkdir -p apt/lists/partial src
	apt-get indextargets --format 'deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) $(RELEASE) main' \
		'Origin: Debian' 'Codename: bookworm' | sort -u >apt/sources.list
	"${apt[@]}" update
	for package; do
		if [ ! -d "src/$package" ]; then
			(cd apt && "${apt[@]}" source --download-only "$package")
			dpkg-source -q --no-check -x apt/"$package"_*.dsc "src/$package"
		fi
	done
}

# from_sources SET PACKAGE COMMAND PATTERN... writes the compilation database SET/PACKAGE.json, for a build at $level.
from_sources() {
	local separator='[' source
	mkdir -p "$1"
	for source in $(cd "src/$2" && eval echo "${@:4}"); do
		[[ $source == *_test.* ]] && continue
		printf '%s\n{"directory": "%s", "file": "%s", "command": "%s %s -c %s"}' "$separator" "$PWD/src/$2" "$source" "$3" "$level" "$source"
		separator=,
	done >"$1/$2.json"
	echo ']' >>"$1/$2.json"
}

# from_cmake SET PACKAGE [ARGUMENT...] takes it from the package's own build, with clang $version.
from_cmake() {
	local flags="$level -ffunction-sections -fdata-sections -DNDEBUG"
	mkdir -p "$1"
	cmake -S "src/$2" -B "build/$2" --log-level=ERROR -Wno-dev -Wno-deprecated --no-warn-unused-cli \
		-DCMAKE_C_COMPILER="clang-$version" -DCMAKE_CXX_COMPILER="clang++-$version" \
		-DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DBUILD_TESTING=OFF \
		-DCMAKE_C_FLAGS_MINSIZEREL="$flags" -DCMAKE_CXX_FLAGS_MINSIZEREL="$flags" \
		-DCMAKE_EXE_LINKER_FLAGS='-Wl,--gc-sections -s' -DCMAKE_SHARED_LINKER_FLAGS='-Wl,--gc-sections -s' \
		"${@:3}" >/dev/null
	cp "build/$2/compile_commands.json" "$1/$2.json"
}
