#!/bin/sh
# Usage: windows.sh create | wheel SDIST | install | python ARGUMENTS...
# A Windows Python under Wine, in build/windows. The Makefile calls these steps in order.
set -eu
home=$PWD/build/windows
# It is hidden, or tools that walk the project would follow its link to the whole file system.
export WINEPREFIX="$home/.wine" WINEDEBUG=-all LC_ALL=C.UTF-8
# NumPy needs Microsoft's C runtime, which comes with Python. Nothing here needs Mono or Gecko.
export WINEDLLOVERRIDES="ucrtbase=n;mscoree,mshtml=d"
export WINEPATH="Z:$home/python/Library/bin;Z:$home/python/Scripts"
LINUX_PYTHON=$(command -v python) # For zig_under_wine.py.
export LINUX_PYTHON
packages=$home/python/Lib/site-packages

python() {
    # Wine gives Python no standard streams if one of them is a file or closed, so all are pipes.
    : | bash -o pipefail -c 'wine "$@" 2>&1 | cat' wine "$home/python/python.exe" "$@"
}

step=$1
shift
case $step in
create)
    if ! command -v micromamba >/dev/null; then
        echo "The Windows Python comes from conda-forge. Install micromamba, which fetches it." >&2
        exit 1
    fi
    rm -rf "$home/python" "$WINEPREFIX"
    micromamba create --quiet --yes --prefix "$home/python" --platform win-64 \
        --override-channels --channel conda-forge python=3.11
    # Packages for all platforms are put where Linux would look, and Wine would take lib for Lib.
    mv "$home"/python/lib/python3.11/site-packages/* "$packages"
    rm -r "$home/python/lib"
    WINEDLLOVERRIDES="mscoree,mshtml=d" wine winecfg -v win10 >/dev/null 2>&1
    cp --remove-destination "$home/python/ucrtbase.dll" "$WINEPREFIX/drive_c/windows/system32"
    uv pip compile --quiet --python-platform windows --python-version 3.11 pyproject.toml \
        --extra test --no-emit-package ziglang |
        uv pip install --quiet --python-platform windows --python-version 3.11 --no-deps \
            --target "$packages" --requirements -
    cp "$(dirname "$0")/zig_under_wine.py" "$packages/ziglang.py"
    ;;
wheel)
    # This is the build that `pip install .` makes on Windows.
    rm -f dist/*-win_amd64.whl
    EMBREE_ROOT="Z:$home/embree" python -m pip wheel --quiet --no-deps --no-build-isolation \
        --wheel-dir dist "$1"
    ;;
install)
    echo "Z:$PWD" >"$packages/project.pth" # So that the tests' child processes find the tests.
    python -m pip install --quiet --no-deps --force-reinstall dist/*-win_amd64.whl
    ;;
python)
    # The installed wheel is imported, and not the source in this folder.
    export PYTHONSAFEPATH=1
    python "$@"
    ;;
esac
