#!/usr/bin/env bash
# install.sh FOLDER REQUIREMENTS: installs the clients, those from PyPI into the Python environment
# FOLDER. Both paths are absolute.
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/../../scripts/setup.sh"

need_packages gcc-12 gcc-12-offload-nvptx python3-dev python3-venv
[[ -x $1/bin/python ]] || python3 -m venv "$1"
"$1/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$2"
cp "$2" "$1/"
