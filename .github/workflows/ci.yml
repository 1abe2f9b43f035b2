name: ci

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: golang:1.26
      options: --init # so that stopped daemons are reaped
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with: {path: main, persist-credentials: false}
      - name: Require the outside test data
        if: vars.TEST_DATA_REPOSITORY == ''
        run: echo "set the variable TEST_DATA_REPOSITORY; see CONTRIBUTING.md" && exit 1
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TEST_DATA_REPOSITORY }}
          path: shared
          persist-credentials: false
      - uses: actions/setup-node@v4
        with: {node-version: 22}
      - run: bash main/.ci/run

  packages:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version: "1.26"}
      - run: bash .ci/release
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist/*.tar.gz
            dist/*.zip
            dist/*.deb
            dist/checksums.txt
