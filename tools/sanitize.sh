#!/bin/sh
# Usage: sanitize.sh PYTHON
# Builds a copy of the package with ASan and UBSan, and runs the tests that stress the C code.
set -eu
python=$1
copy=build/sanitized
rm -rf $copy
mkdir -p $copy
cp -r csrc gtlab tests setup.py pyproject.toml README.md LICENSE* NOTICE $copy
cd $copy
sets=$("$python" -c 'from gtlab import _core; print(_core.INSTRUCTION_SETS[0])')
rm gtlab/*.so
flags="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1"
GTLAB_INSTRUCTION_SETS=$sets GTLAB_OPTIMISE=-O1 CFLAGS=$flags LDFLAGS=$flags \
    "$python" setup.py --quiet build_ext --inplace

# Python itself is not instrumented, so the runtime is preloaded; and Python frees little at exit.
LD_PRELOAD="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so)" \
ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
    "$python" -m pytest -n auto --capture=sys $(cat ../../tools/sanitized_tests.txt)
