name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Every Machine API and every point of a kill, of which a pull request runs a sample.
  full-lab:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - uses: actions/cache@v4
        with:
          path: ~/.cache/kubectl-machine-lab
          key: lab-${{ runner.arch }}-${{ hashFiles('test/lab/servers/*.ts', 'test/clouds/requirements.txt') }}
      - run: .ci/run
        env:
          LAB_FULL: "1"

  # A failure prints its seed. `npm run simulate -- SEED SEED` runs it again.
  simulation:
    strategy:
      fail-fast: false
      matrix:
        seeds: [1 25000, 25001 50000, 50001 75000, 75001 100000]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - run: npm ci --ignore-scripts
      - run: npm run simulate -- ${{ matrix.seeds }}
