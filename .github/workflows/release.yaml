name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # An executable holds code that was compiled by its own Node.js, so each platform builds its own.
  executable:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - run: npm ci --ignore-scripts
      - run: npm run standalone -- --archive
      - name: Check that it runs without Node.js, and is the version of the tag
        run: |
          test "$(PATH='' release/kubectl-machine version)" = "kubectl-machine ${GITHUB_REF_NAME#v}"
          status=0
          PATH='' release/kubectl-machine doctor --from examples/stuck-fleet || status=$?
          test "$status" = 3
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: release/*.tar.gz
          if-no-files-found: error

  publish:
    needs: executable
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/download-artifact@v5
        with:
          path: release
          merge-multiple: true
      - run: npm ci --ignore-scripts
      - run: npm run release -- --base-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes release/*
        env:
          GH_TOKEN: ${{ github.token }}
