#!/usr/bin/env bash
# Installs a Python with XGBoost, LightGBM, CatBoost and pandas from conda-forge, and prints its path.
set -euo pipefail

prefix=${XDG_DATA_HOME:-$HOME/.local/share}/mlpolicy/trees
if [[ ! -e $prefix/installed || ! -d $prefix/lib/python3.12/site-packages/catboost ]]; then
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
		python=3.12 'xgboost=3.4.*=cpu*' 'lightgbm=4.7.*=cpu*' 'catboost=1.2.*' scikit-learn pandas >&2
	touch "$prefix/installed"
fi
echo "$prefix/bin/python"
