"""Trains small models of every kind, and records what their own libraries predict.

    $(scripts/install-trees.sh) make.py FOLDER [SEED]

Each model NAME gets NAME.csv, whose rows hold the features, the label if it is a classifier, and its other outputs.
"""
import json
import pathlib
import sys
import warnings

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost

warnings.simplefilter('ignore')
folder = pathlib.Path(sys.argv[1])
rng = np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
KINDS = [3, 5, 8, 13, 21, 40, 77]  # far from their places in this list, which is what the trees test

size = 600
plain = pd.DataFrame({
    'cost': rng.integers(-5, 30, size).astype(float),
    'weight': rng.normal(size=size).round(2),
    'kind': rng.choice(KINDS, size).astype(float),
})
amount = plain.cost / 10 + plain.weight + 2 * plain.kind.isin([5, 13, 77]) + rng.normal(size=size) / 3
yes, classes, positive = amount > 2, np.digitize(amount, [1, 3]), np.exp(amount / 3)
holes = plain.mask(rng.random(plain.shape) < 0.15)


def categorical(table: pd.DataFrame) -> pd.DataFrame:
    known = table.kind.where(table.kind.isin(KINDS))
    return table.assign(kind=pd.Categorical([None if np.isnan(k) else int(k) for k in known], KINDS))


def recoded(column: str, categories: list, ordered: bool = False):
    """Returns the function that makes one column a category. A value that is none of these becomes missing."""
    def encode(table: pd.DataFrame) -> pd.DataFrame:
        codes = [categories.index(x) if x in categories else -1 for x in table[column]]
        return table.assign(**{column: pd.Categorical.from_codes(codes, pd.Index(categories), ordered)})
    return encode


def questions(table: pd.DataFrame, thresholds: list[tuple[int, float]], precision: type) -> pd.DataFrame:
    """Returns ordinary rows, awkward ones, and rows on and beside thresholds."""
    rows = table.sample(30, random_state=rng).to_numpy().copy()
    for i, value in enumerate([0, -0.5, 1e-36, -3, 5.5, 1e9]):
        rows[i, rng.integers(2)] = rows[i + 6, 2] = value
    for i in range(12, 30, 3):
        feature, threshold = thresholds[rng.integers(len(thresholds))] if thresholds else (0, 0)
        rows[i:i + 3] = rows[i]
        at = precision(np.clip(threshold, -1e30, 1e30))
        rows[i:i + 3, feature] = np.nextafter(at, precision(-np.inf)), at, np.nextafter(at, precision(np.inf))
    return pd.DataFrame(rows, columns=table.columns)


def record(name: str, model, rows: pd.DataFrame, encode) -> None:
    answers = [model.predict(encode(rows))]
    if hasattr(model, 'predict_proba'):
        answers.append(model.predict_proba(encode(rows)))
    if getattr(model, 'objective', None) == 'binary:logitraw':
        answers.append(answers[0] > 0)
    lines = [[repr(float(x)) for x in row] + [f'{y:.7g}' for y in rest] for row, rest in zip(rows.to_numpy(), np.column_stack(answers))]
    (folder / f'{name}.csv').write_text(''.join(','.join(line) + '\n' for line in lines))


def xgb(name: str, kind: type, labels, encode=lambda table: table, table=holes, fit: dict = {}, **options) -> None:
    model = kind(**{'n_estimators': 3, 'max_depth': 3, 'n_jobs': 1, **options}).fit(encode(table), labels, **fit)
    model._estimator_type = 'classifier' if hasattr(model, 'predict_proba') else 'regressor'  # for XGBoost 2
    model.save_model(folder / name)
    thresholds = []
    booster = json.loads(model.get_booster().save_raw('json'))['learner']['gradient_booster']
    for tree in booster.get('gbtree', booster)['model']['trees']:
        splits = zip(tree['split_indices'], tree['split_conditions'], tree['left_children'], tree['split_type'])
        thresholds += [(feature, at) for feature, at, left, is_set in splits if left >= 0 and not is_set]
    record(name, model, questions(table, thresholds, np.float32), encode)


def lgb(name: str, kind: type, labels, encode=lambda table: table, table=holes, fit: dict = {}, **options) -> None:
    defaults = {'n_estimators': 3, 'num_leaves': 7, 'learning_rate': 0.5, 'min_data_per_group': 5, 'n_jobs': 1, 'verbose': -1}
    model = kind(**{**defaults, **options}).fit(encode(table), labels, **fit)
    lines = model.booster_.model_to_string().splitlines(keepends=True)
    # The other settings of the training would be most of a small file.
    (folder / name).write_text(''.join(line for line in lines if not line.startswith('[') or 'categorical_feature' in line))
    splits = model.booster_.trees_to_dataframe().query('decision_type == "<="')
    thresholds = [(table.columns.get_loc(f), t) for f, t in zip(splits.split_feature, splits.threshold)]
    record(name, model, questions(table, thresholds, np.float64), encode)


def cat(name: str, kind: type, labels, **options) -> None:
    model = kind(iterations=3, depth=3, thread_count=1, verbose=False, allow_writing_files=False, **options).fit(holes, labels)
    model.save_model(str(folder / name), format='onnx')
    thresholds = [(feature, at) for feature, borders in model.get_borders().items() for at in borders]
    record(name, model, questions(holes, thresholds, np.float32), lambda table: table)


Classifier, Regressor = xgboost.XGBClassifier, xgboost.XGBRegressor
both = np.column_stack([amount, positive])
xgb('binary.json', Classifier, yes)
xgb('classes.ubj', Classifier, classes, n_estimators=2)
xgb('softmax.json', Classifier, classes, n_estimators=1, objective='multi:softmax')
xgb('labels.json', Classifier, np.column_stack([yes, classes == 1]), n_estimators=1)
xgb('forest.ubj', xgboost.XGBRFClassifier, yes)
xgb('dart.json', Regressor, amount, booster='dart', rate_drop=0.9)
xgb('stopped.json', Classifier, yes, n_estimators=9, early_stopping_rounds=2, fit={'eval_set': [(holes, ~yes)], 'verbose': False})
xgb('vectors.json', Regressor, both, multi_strategy='multi_output_tree')
xgb('targets.json', Regressor, both, n_estimators=1)
xgb('sets.json', Classifier, yes, enable_categorical=True, feature_types=['q', 'q', 'c'], encode=lambda table: table.to_numpy())
if not xgboost.__version__.startswith('2.'):  # which does not store the categories
    xgb('pandas.ubj', Classifier, yes, enable_categorical=True, encode=categorical)
for objective in ['reg:logistic', 'binary:logitraw', 'binary:hinge', 'rank:pairwise']:
    xgb(objective.replace(':', '-') + '.json', Regressor, yes, n_estimators=1, objective=objective)
for objective in ['count:poisson', 'reg:gamma', 'reg:tweedie', 'reg:absoluteerror', 'survival:cox']:
    xgb(objective.replace(':', '-') + '.json', Regressor, positive, n_estimators=1, objective=objective)
xgb('quantiles.json', Regressor, amount, n_estimators=1, objective='reg:quantileerror', quantile_alpha=[0.2, 0.8])

Classifier, Regressor = lightgbm.LGBMClassifier, lightgbm.LGBMRegressor
lgb('binary.txt', Classifier, yes, sigmoid=0.7)
lgb('complete.txt', Classifier, yes, table=plain)
lgb('zeros.txt', Regressor, amount, zero_as_missing=True)
lgb('classes.txt', Classifier, classes, n_estimators=2)
lgb('each.txt', Classifier, classes, n_estimators=1, objective='multiclassova')
lgb('forest.txt', Classifier, yes, boosting_type='rf', subsample=0.7, subsample_freq=1)
lgb('sets.txt', Classifier, yes, fit={'categorical_feature': ['kind']})
lgb('pandas.txt', Classifier, yes, encode=categorical)
lgb('leaf.txt', Regressor, amount, min_child_samples=size)
lgb('sqrt.txt', Regressor, amount, n_estimators=1, reg_sqrt=True)
lgb('poisson.txt', Regressor, positive, n_estimators=1, objective='poisson')
for objective in ['cross_entropy', 'cross_entropy_lambda']:
    lgb(objective + '.txt', Regressor, yes, n_estimators=1, objective=objective)

# The models below draw their random numbers last, so that the ones above stay as they were.
grade = rng.integers(0, 9, size)
graded, better = holes.assign(grade=grade), yes ^ (grade % 4 == 2)
flagged = holes.assign(flag=plain.kind > 8)
lgb('other-column.txt', Classifier, better, table=graded.astype(float), encode=categorical, fit={'categorical_feature': ['grade']})
lgb('ordered.txt', Classifier, yes, table=flagged.astype(float), encode=recoded('kind', KINDS[::-1], ordered=True))
lgb('unseen.txt', Classifier, yes, table=flagged.astype(float), encode=recoded('kind', KINDS + [99]))
lgb('bool.txt', Classifier, yes ^ flagged.flag, table=flagged.astype(float), encode=recoded('flag', [True, False]))
lgb('spaces.txt', Classifier, yes, table=holes.set_axis(['the\u00a0cost', 'weight\u3000', 'kind\u0085'], axis=1))

Classifier, Regressor = xgboost.XGBClassifier, xgboost.XGBRegressor
for dtype, scale in [(np.uint16, 800), (np.uint32, 1 << 25)]:
    large = recoded('kind', [dtype(kind * scale) for kind in KINDS])
    xgb(f'{dtype.__name__}.ubj', Classifier, yes, table=holes.assign(kind=holes.kind * scale), encode=large, enable_categorical=True)
xgb('crossing.json', Regressor, amount, n_estimators=2, learning_rate=2, objective='reg:quantileerror', quantile_alpha=[0.45, 0.5, 0.55])
xgb('expectile.json', Regressor, amount, n_estimators=1, objective='reg:expectileerror', expectile_alpha=0.8)
xgb('expectiles.json', Regressor, amount, n_estimators=1, objective='reg:expectileerror', expectile_alpha=[0.1, 0.5, 0.9])
for base_score in [0, 1]:
    xgb(f'base-{base_score}.json', Regressor, yes, n_estimators=2, objective='reg:logistic', base_score=base_score, min_child_weight=0, max_delta_step=20)

cat('catboost-binary.onnx', catboost.CatBoostClassifier, yes.astype(int))
cat('catboost-classes.onnx', catboost.CatBoostClassifier, classes)
cat('catboost-amount.onnx', catboost.CatBoostRegressor, amount)
