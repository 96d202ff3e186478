#!/bin/sh
# Usage: embree_for_windows.sh FOLDER
# Builds Embree from Debian's copy of its source, into FOLDER as Intel's release lays it out.
# It has only the shapes that gtlab uses, and its own thread pool in place of oneTBB.
set -eu
here=$(dirname "$(realpath "$0")") root=$(realpath -m "$1")
rm -rf "$root" "$root-work"
mkdir -p "$root-work" "$root/bin" "$root/include"
cd "$root-work"
"$here/debian.sh" apt amd64 source embree
mv embree-*/ source

# This resource only gives the DLL a version, and zig cannot read its UTF-16.
: >source/kernels/embree.rc

# Embree expects <cmath> and templates to work as in Visual C++, and AVX to bring POPCNT with it.
flags="-target x86_64-windows-gnu -O3 -g0 -w -D_USE_MATH_DEFINES -fdelayed-template-parsing -mpopcnt"
for tool in cc c++; do
    printf '#!/bin/sh\nexec python -m ziglang %s %s "$@"\n' $tool "$flags" >$tool
done
for tool in ar ranlib rc; do
    printf '#!/bin/sh\nexec python -m ziglang %s "$@"\n' $tool >$tool
done
chmod +x cc c++ ar ranlib rc

cmake -S source -B objects -G Ninja --log-level=WARNING -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
    -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_C_COMPILER="$PWD/cc" -DCMAKE_CXX_COMPILER="$PWD/c++" -DCMAKE_RC_COMPILER="$PWD/rc" \
    -DCMAKE_AR="$PWD/ar" -DCMAKE_RANLIB="$PWD/ranlib" \
    -DEMBREE_TASKING_SYSTEM=INTERNAL -DEMBREE_ISPC_SUPPORT=OFF -DEMBREE_TUTORIALS=OFF \
    -DEMBREE_MAX_ISA=NONE -DEMBREE_ISA_SSE2=ON -DEMBREE_ISA_SSE42=OFF -DEMBREE_ISA_AVX=ON \
    -DEMBREE_ISA_AVX2=ON -DEMBREE_ISA_AVX512=OFF -DEMBREE_RAY_PACKETS=OFF \
    -DEMBREE_GEOMETRY_QUAD=OFF -DEMBREE_GEOMETRY_CURVE=OFF -DEMBREE_GEOMETRY_GRID=OFF \
    -DEMBREE_GEOMETRY_SUBDIVISION=OFF
cmake --build objects --parallel "$(nproc)"

cp -r source/include/embree[34] "$root/include"
cp objects/*embree[34].dll "$root/bin/$(basename source/include/embree[34]).dll"
cd ..
rm -rf "$root-work"
