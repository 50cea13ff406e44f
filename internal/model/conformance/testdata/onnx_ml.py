"""The operators of ai.onnx.ml: drawn one at a time, and as the converters write them for trained models."""

import warnings

import lightgbm
import numpy as np
import onnxmltools
import skl2onnx
import xgboost
from onnx import numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import (
    base, calibration, compose, decomposition, discriminant_analysis, ensemble, feature_selection, impute, linear_model,
    naive_bayes, neighbors, neural_network, pipeline, preprocessing, svm, tree,
)  # fmt: skip

from cases import Case, Runtime, Shape, awkward, between, covers, flag, no_nan, ordinary, pick, rng, shape, whole
from onnx_node import AS_FLOAT, DOUBLE, FLOAT, INT64, Node, session

warnings.simplefilter("ignore")
FEATURES = 5
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


def floats(count: int) -> list[float]:
    return rng.standard_normal(count).tolist()


def labels(count: int) -> list[int]:
    return sorted(rng.choice(20, count, replace=False).tolist())


def on_thresholds(dtype: np.dtype, sizes: Shape) -> np.ndarray:
    """Draws the trees' thresholds, their nearest neighbours, and missing values."""
    x = whole(-2, 2)(dtype, sizes)
    if dtype.kind != "f":
        return x
    kinds = [x, x, np.nextafter(x, dtype.type(9)), np.nextafter(x, dtype.type(-9)), np.full_like(x, np.nan), awkward(dtype, sizes)]
    return np.choose(rng.integers(0, len(kinds), sizes), kinds)


@covers("ai.onnx.ml.TreeEnsembleRegressor ai.onnx.ml.TreeEnsembleClassifier")
def listed_trees(n: Node) -> None:
    classifier, targets = n.name.endswith("Classifier"), pick(1, 3)
    every_target, nodes, votes = classifier or flag(), [], []
    for tree_id in range(between(1, 5)):
        splits = between(0, 6)
        for i in range(2 * splits + 1):
            mode = pick(*MODES) if i < splits else "LEAF"
            children = (2 * i + 1, 2 * i + 2) if i < splits else (0, 0)
            nodes.append((tree_id, i, mode, between(0, FEATURES - 1), float(between(-2, 2)), *children, flag()))
            if mode == "LEAF":
                votes += [(tree_id, i, t, floats(1)[0]) for t in range(targets) if every_target or t == 0 or flag()]
    names = "treeids nodeids modes featureids values truenodeids falsenodeids missing_value_tracks_true".split()
    n.set(**{"nodes_" + name: list(column) for name, column in zip(names, zip(*nodes))})
    prefix = "class_" if classifier else "target_"
    n.set(**{prefix + name: list(column) for name, column in zip(["treeids", "nodeids", "ids", "weights"], zip(*votes))})
    n.set(n_targets=targets, classlabels_int64s=labels(max(2, targets)), aggregate_function=pick("SUM", "AVERAGE", "MIN", "MAX"))
    n.maybe(nodes_hitrates=[1.0] * len(nodes))
    if every_target:  # ONNX Runtime drops the base of a target with no vote
        n.maybe(base_values=floats(targets))
    if targets > 1:
        n.set(post_transform=pick(*TRANSFORMS))
    elif classifier and min(vote[-1] for vote in votes) < 0:
        n.set(post_transform=pick("NONE", "LOGISTIC"))
    dtype = n.type()
    if dtype == DOUBLE and n.has("nodes_values_as_tensor"):
        for name in ["nodes_values", prefix + "weights"]:
            n.set(**{name + "_as_tensor": numpy_helper.from_array(np.array(n.attributes.pop(name), DOUBLE))})
    n.input(dtype, [between(1, 9), FEATURES], on_thresholds)
    n.outputs = 1 + classifier
    n.close(floor=1)


@covers("ai.onnx.ml.TreeEnsemble")
def indexed_trees(n: Node) -> None:
    dtype, targets, member_mode = n.type(), pick(1, 3), len(MODES)
    roots, nodes, members, leaves = [], [], [], 0
    for _ in range(between(1, 5)):
        roots.append(len(nodes))
        splits = between(1, 6)
        for i in range(splits):
            sides = []
            for child in [2 * i + 1, 2 * i + 2]:
                sides += [roots[-1] + child, False] if child < splits else [leaves, True]
                leaves += child >= splits
            nodes.append((between(0, FEATURES - 1), *sides, flag()))
    modes = rng.integers(0, member_mode + 1, len(nodes), np.uint8)
    for _ in modes[modes == member_mode]:
        members += (rng.permutation(5)[: between(1, 3)] - 2).tolist() + [np.nan]
    names = "featureids truenodeids trueleafs falsenodeids falseleafs missing_value_tracks_true".split()
    n.set(**{"nodes_" + name: list(column) for name, column in zip(names, zip(*nodes))})
    tensors = {"nodes_modes": modes, "nodes_splits": whole(-2, 2)(dtype, [len(nodes)]), "leaf_weights": ordinary(dtype, [leaves])}
    if members:
        tensors["membership_values"] = np.array(members, dtype)
    n.set(**{name: numpy_helper.from_array(x) for name, x in tensors.items()})
    n.set(tree_roots=roots, n_targets=targets, leaf_targetids=rng.integers(0, targets, leaves).tolist())
    n.maybe(aggregate_function=between(0, 3))
    transform = between(0, 2) if targets > 1 else 0
    n.set(post_transform=transform)
    n.for_runtime = {"post_transform": [0, 2, 1][transform]}  # ONNX Runtime exchanges the numbers of SOFTMAX and LOGISTIC
    # ONNX Runtime converts a feature to an integer before it looks in a set.
    n.input(dtype, [between(1, 9), FEATURES], whole(-2, 2) if members else on_thresholds)
    n.close(floor=1, tolerance=1e-5 if dtype == FLOAT or not n.attributes.get("post_transform") else AS_FLOAT)


@covers("ai.onnx.ml.LinearClassifier ai.onnx.ml.LinearRegressor")
def linear(n: Node) -> None:
    targets = between(1, 4)
    n.input(n.type(), [between(1, 3), FEATURES], ordinary)
    n.set(coefficients=floats(targets * FEATURES), intercepts=floats(targets), targets=targets, classlabels_ints=labels(max(2, targets)))
    n.maybe(post_transform=pick(*TRANSFORMS) if targets > 1 else "NONE", multi_class=flag())
    n.outputs = len(n.schema.outputs)
    n.close(floor=10)


@covers("ai.onnx.ml.SVMClassifier ai.onnx.ml.SVMRegressor")
def support_vectors(n: Node) -> None:
    classes = between(2, 4) if n.name == "SVMClassifier" else 2
    counts = [between(1, 3) for _ in range(classes)]
    n.input(FLOAT, [between(1, 3), FEATURES], ordinary)
    n.set(vectors_per_class=counts, n_supports=sum(counts), classlabels_ints=labels(classes), one_class=flag())
    n.set(support_vectors=floats(sum(counts) * FEATURES), coefficients=floats(sum(counts) * (classes - 1)))
    n.set(rho=floats(classes * (classes - 1) // 2), kernel_type=pick("LINEAR", "POLY", "RBF", "SIGMOID"), kernel_params=[0.25, 0.5, 3.0])
    n.outputs = len(n.schema.outputs)
    n.close(floor=10)


@covers("ai.onnx.ml.Scaler ai.onnx.ml.Normalizer ai.onnx.ml.Binarizer")
def rescale(n: Node) -> None:
    count = pick(1, FEATURES)
    n.input(n.type(), [between(1, 3), FEATURES], pick(ordinary, whole(-1, 0)) if n.name == "Normalizer" else no_nan)
    n.set(offset=floats(count), scale=floats(count), norm=pick("MAX", "L1", "L2"), threshold=pick(None, 1.0, -0.5))
    n.close()


@covers("ai.onnx.ml.Imputer")
def fill_missing(n: Node) -> None:
    dtype, count = pick(FLOAT, INT64), pick(1, FEATURES)
    n.input(dtype, [between(1, 3), FEATURES], on_thresholds)
    if dtype == FLOAT:
        n.set(imputed_value_floats=floats(count), replaced_value_float=pick(np.nan, 1.0))
    else:
        n.set(imputed_value_int64s=labels(count), replaced_value_int64=between(-1, 1))


@covers("ai.onnx.ml.ArrayFeatureExtractor")
def columns(n: Node) -> None:
    sizes = shape(1, 3)
    n.input(n.type(), sizes)
    n.operand(INT64, shape(1, 2), whole(0, sizes[-1] - 1))


@covers("ai.onnx.ml.FeatureVectorizer")
def join_columns(n: Node) -> None:
    dtype, rows, count = n.type(), between(1, 3), between(1, 3)
    for _ in range(count):
        n.input(dtype, [rows, between(1, 3)])
    n.set(inputdimensions=[between(1, 3) for _ in range(count)])


@covers("ai.onnx.ml.OneHotEncoder")
def categories(n: Node) -> None:
    zeros = flag()
    n.input(n.type(), shape(1, 2), whole(-1, 6) if zeros else whole(0, 3))
    n.set(cats_int64s=rng.permutation(4).tolist(), zeros=zeros)


@covers("ai.onnx.ml.LabelEncoder")
def relabel(n: Node) -> None:
    n.since(2)
    dtype = pick(FLOAT, INT64)
    n.input(dtype, shape(1, 2), on_thresholds)
    n.set(**{"keys_floats": [2.0, -1.0, np.nan if n.opset >= 4 else 0.0]} if dtype == FLOAT else {"keys_int64s": [2, -1, 0]})
    if flag():
        n.set(values_floats=floats(3), default_float=pick(None, 0.5))
    else:
        n.set(values_int64s=[2**60 + 1, 0, -4], default_int64=pick(None, 7))


@covers("ai.onnx.ml.ZipMap")
def probabilities_by_label(n: Node) -> None:
    n.input(FLOAT, [between(1, 3), FEATURES])
    n.set(classlabels_int64s=labels(FEATURES))


def scaled_first(model: base.BaseEstimator, *steps: base.BaseEstimator) -> pipeline.Pipeline:
    return pipeline.make_pipeline(*(steps or [preprocessing.StandardScaler()]), model)


def estimators() -> list[base.BaseEstimator]:
    small, logistic = {"n_estimators": 5}, linear_model.LogisticRegression
    by_column = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False), [0]),
        (preprocessing.OrdinalEncoder(), [1]),
        (preprocessing.RobustScaler(), [2, 3]),
        remainder="passthrough",
    )
    return [
        tree.DecisionTreeClassifier(), tree.DecisionTreeRegressor(),
        ensemble.RandomForestClassifier(**small), ensemble.RandomForestRegressor(**small), ensemble.ExtraTreesClassifier(**small),
        ensemble.GradientBoostingClassifier(**small), ensemble.GradientBoostingRegressor(**small),
        ensemble.HistGradientBoostingClassifier(max_iter=5), ensemble.HistGradientBoostingRegressor(max_iter=5),
        ensemble.AdaBoostClassifier(**small), ensemble.AdaBoostRegressor(**small), ensemble.BaggingClassifier(**small),
        ensemble.VotingClassifier([("a", logistic()), ("b", naive_bayes.GaussianNB())], voting="soft", flatten_transform=False),
        ensemble.StackingClassifier([("a", logistic()), ("b", tree.DecisionTreeClassifier(max_depth=3))], cv=2),
        calibration.CalibratedClassifierCV(logistic(), cv=2),
        scaled_first(logistic()), scaled_first(logistic(), by_column),
        scaled_first(logistic(), impute.SimpleImputer(), preprocessing.MinMaxScaler(), preprocessing.PolynomialFeatures()),
        scaled_first(logistic(), preprocessing.Normalizer(), decomposition.PCA(3), feature_selection.SelectKBest(k=2)),
        scaled_first(logistic(), preprocessing.PowerTransformer(), preprocessing.MaxAbsScaler()),
        scaled_first(logistic(), preprocessing.KBinsDiscretizer(encode="onehot-dense")),
        scaled_first(linear_model.SGDClassifier()), linear_model.RidgeClassifier(), linear_model.Ridge(), linear_model.PoissonRegressor(),
        svm.LinearSVC(), scaled_first(svm.SVC()), scaled_first(svm.SVR()),
        scaled_first(neural_network.MLPClassifier((8,), max_iter=5)), scaled_first(neural_network.MLPRegressor(hidden_layer_sizes=(8,), max_iter=5)),
        naive_bayes.GaussianNB(), naive_bayes.BernoulliNB(), discriminant_analysis.LinearDiscriminantAnalysis(),
        neighbors.KNeighborsClassifier(), neighbors.KNeighborsRegressor(),
        xgboost.XGBClassifier(n_jobs=1, **small), xgboost.XGBRegressor(n_jobs=1, **small),
        lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, **small), lightgbm.LGBMRegressor(n_jobs=1, verbose=-1, **small),
    ]  # fmt: skip


def table(dtype: np.dtype, sizes: Shape) -> np.ndarray:
    """Draws rows whose first two features are categories."""
    x = ordinary(dtype, sizes)
    x[:, :2] = rng.integers(0, 4, (len(x), 2))
    return x


class Trained(Case):
    """A library's model, trained and converted with the converter's defaults."""

    def __init__(self, estimator: base.BaseEstimator, dtype: np.dtype, classes: int) -> None:
        super().__init__("converted", f"{estimator} {dtype} {classes} classes")
        self.estimator, self.dtype, self.classes = estimator, dtype, classes
        self.inputs = [(dtype, [1, FEATURES], table)]
        self.close(floor=1, tolerance=1e-5 if dtype == FLOAT else AS_FLOAT)

    def load(self) -> tuple[bytes, Runtime]:
        np.random.seed(between(0, 999))
        x = table(self.dtype, [120, FEATURES])
        y = x @ rng.standard_normal(FEATURES)
        y = np.argsort(np.argsort(y)) * self.classes // len(y) if base.is_classifier(self.estimator) else np.abs(y)
        self.estimator.fit(x, y)
        converters = {"xgboost": onnxmltools.convert_xgboost, "lightgbm": onnxmltools.convert_lightgbm}
        convert = converters.get(type(self.estimator).__module__.split(".")[0])
        if convert:
            model = convert(self.estimator, initial_types=[("x", FloatTensorType([None, FEATURES]))])
        else:
            # ZipMap takes no doubles, and some classifiers never have it.
            plain = self.dtype == DOUBLE and hasattr(self.estimator, "predict_proba")
            model = skl2onnx.to_onnx(self.estimator, x[:1], options={"zipmap": False} if plain else None)
        return model.SerializeToString(), session(model)


def trained() -> list[Trained]:
    """ONNX Runtime rejects many of the models that skl2onnx writes for doubles."""
    return [Trained(e, dtype, classes) for dtype, classes in [(FLOAT, 2), (FLOAT, 3), (DOUBLE, 2)] for e in estimators()]
