# Builds and tests the wheels for a release. pyproject.toml has cibuildwheel's settings.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  EMBREE_VERSION: 4.4.0

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Unpack Intel's release of Embree
        if: runner.os == 'Windows'
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          archive="embree-$EMBREE_VERSION.x64.windows.zip"
          gh release download "v$EMBREE_VERSION" --repo RenderKit/embree --pattern "$archive"
          python -m zipfile --extract "$archive" "$RUNNER_TEMP/embree"
          echo "EMBREE_ROOT=$RUNNER_TEMP/embree" >>"$GITHUB_ENV"
      - run: python -m pip install "cibuildwheel==4.*"
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
