# A tag such as v0.1.0 builds the binaries, wheels and image, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, manylinux: "2_28" }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, manylinux: "2_28" }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux || 'auto' }}
          args: --release --out wheels
      - name: Test the wheel
        run: |
          python -m pip install wheels/*.whl pytest confluent-kafka
          python -m pytest python/tests
      - name: Pack the wheel's binary by itself
        env:
          TARGET: ${{ matrix.target }}
        run: |
          mkdir dist
          cp wheels/*.whl dist/
          python -m zipfile --extract wheels/*.whl unpacked
          cp LICENSE README.md unpacked/*.data/scripts/
          chmod +x unpacked/*.data/scripts/ottla*
          tar -czf "dist/ottla-$GITHUB_REF_NAME-$TARGET.tar.gz" -C unpacked/*.data/scripts .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  image:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, architecture: amd64 }
          - { runner: ubuntu-24.04-arm, architecture: arm64 }
    runs-on: ${{ matrix.runner }}
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag "ottla:$GITHUB_REF_NAME" .
      - name: Test the image
        run: |
          docker run --detach --name ottla "ottla:$GITHUB_REF_NAME"
          docker exec ottla ottla wait
          docker exec ottla kafka-topics --bootstrap-server localhost:9092 --create --topic orders
      - run: docker save "ottla:$GITHUB_REF_NAME" | gzip > "ottla-$GITHUB_REF_NAME-image-$ARCHITECTURE.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.architecture }}
          path: "*.tar.gz"

  release:
    needs: [build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: sha256sum -- * > ../SHA256SUMS
        working-directory: dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Ottla $GITHUB_REF_NAME" dist/* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
