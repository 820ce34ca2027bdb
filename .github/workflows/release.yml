# Builds and tries the Python packages. For a tag such as v0.2.0 it also publishes them.
# PyPI must list this file, with the environment "pypi", as a trusted publisher of the project.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  CI: "true"
  RUSTUP_TOOLCHAIN: "1.95"
  MATURIN: maturin==1.16.0

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build against an old glibc
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes fuse3
          scripts/build-wheel dist
      - name: Build
        if: runner.os != 'Linux'
        run: |
          python -m pip install "$MATURIN"
          maturin build --locked --release --strip --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python tests/installed.py
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build
        run: |
          python -m pip install "$MATURIN"
          maturin sdist --out dist
      - name: The tag must name the version
        if: github.ref_type == 'tag'
        run: ls "dist/tfr_mount-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Try the source package, on the oldest Python
        env:
          MATURIN_PEP517_ARGS: --profile dev
        run: |
          sudo apt-get update
          sudo apt-get install --yes fuse3
          python -m pip install dist/*.tar.gz
          python tests/installed.py
      - uses: actions/upload-artifact@v6
        with:
          name: source
          path: dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: [wheel, source]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
