#!/usr/bin/env bash
# Installs a Python with the runtimes that the importers are compared with, and prints its path:
# TFLite 2.19, ONNX Runtime, and the libraries whose models are converted to ONNX.
# The differential test of every operator runs when MLPOLICY_RUNTIMES names it:
#
#   export MLPOLICY_RUNTIMES=$(scripts/install-runtimes.sh)
#
# It is apart from install-python.sh because conda-forge builds TensorFlow 2.19 for an older ONNX.
set -euo pipefail

prefix=${XDG_DATA_HOME:-$HOME/.local/share}/mlpolicy/runtimes
if [[ ! -e $prefix/installed ]]; then
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
		python=3.12 tensorflow-cpu=2.19 onnx=1.20 'onnxruntime=1.24=*cpu*' \
		scikit-learn=1.9 skl2onnx=1.20 onnxmltools=1.16 py-xgboost-cpu lightgbm >&2
	touch "$prefix/installed"
fi
echo "$prefix/bin/python"
