#!/usr/bin/env bash
# Fetches the programs that clang-evict learns from into the current folder,
# and writes a compilation database for each as train/PACKAGE.json. Those in tune/ are only for choosing settings.
set -euo pipefail
source "$(dirname "$0")/../debian/sources.sh"
version=22 level=-O2
cc=clang-$version cxx=clang++-$version

fetch brotli bzip2 cjson expat giflib hunspell lcms2 leveldb libjsoncpp libpng1.6 libwebp lzip marisa muparser pcre2

from_sources train brotli "$cc -Ic/include" 'c/dec/{decode,huffman}.c' 'c/enc/{backward_references_hq,bit_cost,block_splitter,cluster,compress_fragment,entropy_encode,static_dict}.c'
from_sources train bzip2 "$cc" '{blocksort,bzlib,compress,huffman}.c'
printf '#define %s\n' 'BYTEORDER 1234' 'XML_CONTEXT_BYTES 1024' {HAVE_GETRANDOM,HAVE_UNISTD_H,XML_DTD,XML_GE,XML_NS}\ 1 >src/expat/expat_config.h
from_sources train expat "$cc -I. -Iexpat/lib" 'expat/lib/xml{parse,tok}.c'
from_sources train hunspell "$cxx -fPIC -DBUILDING_LIBHUNSPELL" 'src/hunspell/{affentry,csutil,hashmgr,hunzip,phonet,replist,suggestmgr}.cxx'
from_sources train lcms2 "$cc -Iinclude" 'src/*.c'
from_cmake train leveldb -DLEVELDB_BUILD_TESTS=OFF -DLEVELDB_BUILD_BENCHMARKS=OFF
from_sources train libwebp "$cc -I. -DNDEBUG" 'src/{dec,enc,utils}/*.c'
from_sources train marisa "$cxx -Iinclude -Ilib -DNDEBUG" 'lib/marisa/*.cc' 'lib/marisa/grimoire/*/*.cc'
from_sources train muparser "$cxx -Iinclude" 'src/muParser{Base,Bytecode,Error,TokenReader}.cpp'
cp src/pcre2/src/pcre2.h{.generic,}
cp src/pcre2/src/config.h{.generic,}
from_sources train pcre2 "$cc -DHAVE_CONFIG_H -DPCRE2_CODE_UNIT_WIDTH=8 -DSUPPORT_UNICODE" 'src/pcre2_{auto_possess,convert,extuni,script_run,study,substitute,xclass}.c'

from_sources tune cjson "$cc" 'cJSON{,_Utils}.c'
from_sources tune giflib "$cc" '{dgif_lib,egif_lib,gif_font,gif2rgb,gifalloc,gifbuild,giftool,quantize}.c'
from_sources tune libjsoncpp "$cxx -Iinclude -DNDEBUG" 'src/lib_json/*.cpp'
cp src/libpng1.6/{scripts/pnglibconf.h.prebuilt,pnglibconf.h}
from_sources tune libpng1.6 "$cc" 'png{,get,pread,read,rtran,rutil,set,trans,write,wtran,wutil}.c'
from_sources tune lzip "$cxx -DPROGVERSION=__VERSION__" '*.cc'
