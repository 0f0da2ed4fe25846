"""The privacy paper's hand-made extractors and its nine classifiers, and how they are scored."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import discriminant_analysis, ensemble, neighbors, neural_network, svm, tree
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from fpedge.arrays import Floats, Integers
from fpedge_training.studies.findings import Row

SPECTRUM = 16  # cells a side

_TREE = partial(tree.DecisionTreeClassifier, random_state=0)
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "Dense net": partial(
        neural_network.MLPClassifier, (128, 64), alpha=1, max_iter=40, random_state=0
    ),
    "Linear SVM": partial(svm.LinearSVC, random_state=0),
    "RBF SVM": partial(svm.SVC, C=100),
    "Polynomial SVM": partial(svm.SVC, kernel="poly", gamma=0.5, max_iter=100_000),
    "kNN": partial(neighbors.KNeighborsClassifier, 1),
    "AdaBoost": lambda: ensemble.AdaBoostClassifier(
        _TREE(max_depth=7, max_features="sqrt"),
        n_estimators=100,
        learning_rate=0.01,
        random_state=0,
    ),
    "J48": partial(_TREE, criterion="entropy", min_samples_leaf=2, ccp_alpha=0.002),
    "ID3": partial(_TREE, criterion="entropy"),
    "LDA": discriminant_analysis.LinearDiscriminantAnalysis,
}
# Regularised, since the paper's settings overfit a few hundred people.
PANEL: dict[str, Callable[[], Any]] = {
    "dense net": CLASSIFIERS["Dense net"],
    "RBF SVM": svm.SVC,
    "forest": partial(ensemble.ExtraTreesClassifier, 200, min_samples_leaf=3, random_state=0),
    "LDA": partial(discriminant_analysis.LinearDiscriminantAnalysis, "lsqr", shrinkage=0.5),
}


def _wavelet_energies(picture: Floats) -> Floats:
    """Haar's, for as many levels as the picture's size allows."""
    energies = []
    while not len(picture) % 2:
        a, b, c, d = (picture[down::2, across::2] for down in (0, 1) for across in (0, 1))
        energies += [np.abs(band).mean() for band in (a + b - c - d, a - b + c - d, a - b - c + d)]
        picture = (a + b + c + d) / 2
    return np.array([*energies, np.abs(picture).mean()])


def _spectrum(picture: Floats) -> Floats:
    power = np.log1p(np.abs(np.fft.rfft2(picture)))
    return cv2.resize(power, (SPECTRUM, SPECTRUM), interpolation=cv2.INTER_AREA).ravel()


EXTRACTORS: dict[str, Callable[[Floats], Floats]] = {
    "DWT": _wavelet_energies,
    "SVD": np.linalg.svdvals,
    "FFT": _spectrum,
}


def attack(
    make: Callable[[], Any], features: Floats, female: Integers, taught: Integers, tested: Integers
) -> Floats:
    """Above 0 where it says female. It is taught both sexes equally."""
    model = make_pipeline(RandomUnderSampler(random_state=0), StandardScaler(), make())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(features[taught], female[taught])
    if hasattr(model, "decision_function"):
        return model.decision_function(features[tested])
    return model.predict_proba(features[tested])[:, 1] - 0.5


def success(said: Floats, female: Integers, weights: Floats | None = None) -> tuple[float, float]:
    """Balanced accuracy, and the area under the ROC curve."""
    weights = np.ones(len(said)) if weights is None else weights
    right = [np.average((said > 0) == sex, weights=weights * (female == sex)) for sex in (0, 1)]
    return float(np.mean(right)), float(roc_auc_score(female, said, sample_weight=weights))


def with_intervals(said: Floats, female: Integers, people: Integers, resamples: int) -> Row:
    """95 %, by reweighting people: one person's fingers are not independent."""
    rng = np.random.default_rng(14)
    draws = [
        success(said, female, rng.exponential(size=people.max() + 1)[people])
        for _ in range(resamples)
    ]
    accuracy, area = np.vstack([success(said, female), np.percentile(draws, [2.5, 97.5], axis=0)]).T
    return {
        "Balanced accuracy, %": tuple((100 * accuracy).round(1).tolist()),
        "AUC": tuple(area.round(3).tolist()),
    }
