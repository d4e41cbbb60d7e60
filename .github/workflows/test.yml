name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    # .ci/run needs root and Debian: Ubuntu has Chromium only as a snap. The tests make namespaces
    # and mounts, which takes --privileged, and leave orphans for --init to reap.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Let users who are not root make namespaces, which the host's AppArmor forbids
        run: echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - name: Give root the checkout and its home, or git and pip distrust them
        run: chown -R root:root . "$HOME"
      - run: bash .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: brew install tmux
      - run: scripts/lint
      - name: Check that the sandbox works, or its tests would only skip
        run: |
          .venv-dev/bin/python - <<'END'
          import os
          from moqi.permissions.places import Places
          from moqi.permissions.sandbox import is_available
          assert is_available(Places(os.getcwd()))
          END
      # Tests that need Linux, or a program that is missing here, skip with the reason. The usual
      # temporary folder is too long a path for a socket, and the sandbox may write there.
      - run: scripts/test --basetemp="$RUNNER_TEMP/t"
