# What train.sh and measure.sh share. It is sourced, on Debian 12, in a folder to work in.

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

# configure PACKAGE FOLDER [ARGUMENT...] runs CMake for a build at -Oz, with clang $version.
configure() {
	local size='-Oz -ffunction-sections -fdata-sections'
	cmake -S "src/$1" -B "$2" --log-level=ERROR -Wno-dev -Wno-deprecated --no-warn-unused-cli \
		-DCMAKE_C_COMPILER="clang-$version" -DCMAKE_CXX_COMPILER="clang++-$version" \
		-DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
		-DCMAKE_C_FLAGS_MINSIZEREL="$size -DNDEBUG" -DCMAKE_CXX_FLAGS_MINSIZEREL="$size -DNDEBUG" \
		-DCMAKE_EXE_LINKER_FLAGS='-Wl,--gc-sections -s' -DCMAKE_SHARED_LINKER_FLAGS='-Wl,--gc-sections -s' \
		"${@:3}" >/dev/null
}
