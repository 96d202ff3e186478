#!/bin/sh
# Usage: arm.sh create | wheel SDIST | install | python ARGUMENTS...
# Debian's Python for 64-bit Arm under QEMU, in build/arm. The Makefile calls these steps in order.
set -eu
here=$(dirname "$(realpath "$0")") home=$PWD/build/arm
root=$home/root libraries=$home/root/usr/lib/aarch64-linux-gnu

install() {
    version=$("$home/venv/bin/python" -c 'import sys; print(*sys.version_info[:2], sep=".")')
    uv pip install --quiet --python-platform aarch64-manylinux_2_36 --python-version "$version" \
        --target "$home/venv/lib/python$version/site-packages" "$@"
}

step=$1
shift
case $step in
create)
    rm -rf "$home"
    "$here/debian.sh" "$home/apt" arm64 install --download-only --no-install-recommends --yes \
        python3 libpython3-dev libembree-dev libatomic1 >/dev/null
    rm "$home"/apt/archives/libc6-dev_* # The cross compiler has its own.
    for package in "$home"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    # The interpreter is a script, so that the processes which Python starts are emulated too.
    mkdir -p "$home/venv/bin"
    echo "home = $root/usr/bin" >"$home/venv/pyvenv.cfg"
    cat >"$home/venv/bin/python" <<END
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L "$root" -0 "\$0" "$root/usr/bin/python3" "\$@"
END
    chmod +x "$home/venv/bin/python"
    install build hypothesis numpy pytest pytest-xdist setuptools
    ;;
wheel)
    # The emulated Python runs setup.py, which calls the cross compiler at full speed.
    rm -rf "$home/source" dist/*_aarch64.whl
    mkdir "$home/source"
    tar --extract --file "$1" --directory "$home/source" --strip-components 1
    EMBREE_ROOT=$root/usr CC=aarch64-linux-gnu-gcc CFLAGS=-DNDEBUG LDFLAGS="-L$libraries" \
        "$home/venv/bin/python" -m build --quiet --wheel --no-isolation "$home/source"
    LD_LIBRARY_PATH=$libraries:$root/lib/aarch64-linux-gnu \
        auditwheel repair --wheel-dir dist "$home"/source/dist/*.whl
    ;;
install)
    echo "$PWD" >"$(echo "$home"/venv/lib/*/site-packages)/project.pth" # For the tests' children.
    install --reinstall-package gtlab-render dist/*_aarch64.whl
    ;;
python)
    # The installed wheel is imported, and not the source in this folder.
    PYTHONSAFEPATH=1 exec "$home/venv/bin/python" "$@"
    ;;
esac
