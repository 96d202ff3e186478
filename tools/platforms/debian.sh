#!/bin/sh
# Usage: debian.sh FOLDER ARCHITECTURE APT-GET-ARGUMENTS...
# Runs apt-get on this system's Debian mirrors, with their sources too. Its state is in FOLDER, so
# the system's own packages and lists stay as they are.
set -eu
state=$(realpath -m "$1") architecture=$2
shift 2
mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/none"
: >"$state/status"
# shellcheck disable=SC2016
apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' 'Origin: Debian' | sort -u | sed 's/.*/deb &\ndeb-src &/' >"$state/sources.list"
if ! [ -s "$state/sources.list" ]; then
    echo "This needs Debian's package lists. On Debian, run apt-get update first." >&2
    exit 1
fi

apt_get() {
    apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures::="$architecture" \
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
        -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}
apt_get update
apt_get "$@"
