name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: bash .ci/run

  # What a reader does: install, run the scripts, run the quick tests. These jobs have not run yet.
  reader:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install as the README says, with no compiler
        run: python -m pip install --only-binary ":all:" -r requirements.txt
      - name: Play the scripts that need no extra
        run: |
          for script in graph-workflows/hello.py graph-workflows/{examples,recipes}/*.py; do
            python "$script"
          done
      - run: python -m pip install --only-binary ":all:" -r requirements-dev.txt
      - name: Play the next steps
        run: |
          for script in graph-workflows/next_steps/*.py; do
            python "$script"
          done
      - name: Run the quick tests
        if: runner.os != 'Windows'
        run: python -m pytest -n auto
      # The other tests kill processes, or limit them, with what only POSIX has.
      - name: Run the quick tests of the scripts and the model
        if: runner.os == 'Windows'
        run: >-
          python -m pytest -n auto tests/test_scripts.py tests/test_examples.py tests/test_hello.py
          tests/test_models.py tests/test_model_parity.py tests/test_model_failures.py
          tests/test_offline_model.py tests/test_observe.py tests/test_trace.py tests/test_guard.py
          tests/test_complete_system.py tests/test_storefront.py
