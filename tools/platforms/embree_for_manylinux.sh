#!/bin/sh
# Builds Embree EMBREE_VERSION into /usr/local, in cibuildwheel's Linux container, which has none.
set -eu
dnf install --assumeyes tbb-devel
git clone --depth 1 --branch "v$EMBREE_VERSION" https://github.com/RenderKit/embree /tmp/embree
cmake -S /tmp/embree -B /tmp/embree/objects -DCMAKE_BUILD_TYPE=Release \
    -DEMBREE_ISPC_SUPPORT=OFF -DEMBREE_TUTORIALS=OFF -DEMBREE_RAY_PACKETS=OFF
cmake --build /tmp/embree/objects --parallel "$(nproc)" --target install
