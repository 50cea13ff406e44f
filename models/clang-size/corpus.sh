#!/usr/bin/env bash
# Fetches the programs that clang-size learns from into the current folder,
# and writes a compilation database for each as SET/PACKAGE.json. The sets train and tune are for the model
# that decides in the compiler, and link-train and link-tune for the one in the linker. An argument picks only those: link.
set -euo pipefail
source "$(dirname "$0")/../debian/sources.sh"
version=22 level=-Oz
cxx=clang++-$version

fetch bzip2 cjson expat libjsoncpp lzip marisa muparser patchelf
lto='-flto -Wl,--icf=all -DNDEBUG'
printf '#define %s\n' 'BYTEORDER 1234' 'XML_CONTEXT_BYTES 1024' {HAVE_GETRANDOM,HAVE_UNISTD_H,XML_DTD,XML_GE,XML_NS}\ 1 >src/expat/expat_config.h
from_sources link-train bzip2 "clang-$version $lto" '{blocksort,bzip2,bzlib,compress,crctable,decompress,huffman,randtable}.c'
from_sources link-train expat "clang-$version $lto -I. -Iexpat/lib" 'expat/lib/xml{parse,role,tok}.c'
from_sources link-train lzip "$cxx $lto -DPROGVERSION=__VERSION__" '*.cc'
from_sources link-train marisa "$cxx $lto -Iinclude -Ilib" 'lib/marisa/*.cc' 'lib/marisa/grimoire/*/*.cc'
from_sources link-train muparser "$cxx $lto -Iinclude" 'src/muParser{,Base,Bytecode,Callback,Error,Int,TokenReader}.cpp'
from_sources link-tune cjson "clang-$version $lto" 'cJSON{,_Utils}.c'
from_sources link-tune libjsoncpp "$cxx $lto -Iinclude" 'src/lib_json/*.cpp'
from_sources link-tune patchelf "$cxx $lto -std=c++17" src/patchelf.cc
[ "${1:-}" != link ] || exit 0

# All are C++, so that the compiler's model leaves C to clang.
fetch astyle benchmark flatbuffers gflags googletest hunspell jsonnet leveldb libebml libjsoncpp lzip marisa muparser \
	par2cmdline patchelf re2c yaml-cpp

from_cmake train gflags -DBUILD_gflags_nothreads_LIB=OFF
from_cmake train leveldb -DLEVELDB_BUILD_TESTS=OFF -DLEVELDB_BUILD_BENCHMARKS=OFF
from_cmake train libebml
from_cmake train muparser -DENABLE_OPENMP=OFF -DENABLE_SAMPLES=OFF
from_cmake train yaml-cpp -DYAML_CPP_BUILD_TESTS=OFF -DYAML_CPP_BUILD_TOOLS=OFF
from_sources train benchmark "$cxx -std=c++20 -Iinclude -DHAVE_POSIX_REGEX -DNDEBUG" 'src/*.cc'
from_sources train flatbuffers "$cxx -Iinclude -DNDEBUG" 'src/{code_generators,idl_gen_fbs,idl_gen_go,idl_gen_text,idl_parser,reflection,util}.cpp'
from_sources train googletest "$cxx -Igoogletest -Igoogletest/include" \
	'googletest/src/gtest{,-assertion-result,-death-test,-filepath,-matchers,-port,-printers,-test-part,-typed-test}.cc'
from_sources train hunspell "$cxx -fPIC -DBUILDING_LIBHUNSPELL" 'src/hunspell/*.cxx'
from_sources train jsonnet "$cxx -Iinclude" 'core/{formatter,lexer,parser,pass,static_analysis,string_utils}.cpp'
from_sources train lzip "$cxx -DPROGVERSION=__VERSION__" '*.cc'
from_sources train marisa "$cxx -Iinclude -Ilib -DNDEBUG" 'lib/marisa/*.cc' 'lib/marisa/grimoire/*/*.cc'
(cd src/par2cmdline && ./configure --quiet --disable-openmp CXX="$cxx")
from_sources train par2cmdline "$cxx -std=c++14 -DHAVE_CONFIG_H -I. -DNDEBUG" 'src/*.cpp'

from_sources tune astyle "$cxx -std=c++11 -DNDEBUG" 'src/*.cpp'
from_sources tune libjsoncpp "$cxx -Iinclude -DNDEBUG" 'src/lib_json/*.cpp'
from_sources tune patchelf "$cxx -std=c++17" src/patchelf.cc
printf '#define %s\n' HAVE_{STDINT,FCNTL,UNISTD,SYS_STAT,SYS_TYPES}_H\ 1 'PACKAGE_VERSION "3.0"' >src/re2c/config.h
from_sources tune re2c "$cxx -std=c++98 -I. -Ibootstrap -DNDEBUG -DRE2C_STDLIB_DIR=__VERSION__" 'bootstrap/src/*/*.cc' 'src/*.cc' \
	'src/{adfa,cfg,codegen,dfa,encoding,encoding/*,msg,nfa,options,parse,regexp,skeleton,util}/*.cc'
