"""Answering from the examples alone, where cross-validation shows that this is safe.

Kernel ridge regression on the embeddings gives each label a score. An answer is given only if the best label leads by
a margin at which enough held-out examples were right, and if the text is about as near to that label's examples as
those are to one another. Each label's name counts as one more example of it.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import beta
from sklearn.isotonic import IsotonicRegression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge

_FOLDS = 10
_LANDMARKS = 1000
"""Past this many examples the kernel is approximated, which keeps time and memory linear in their number."""
_MOST_HELD_OUT = 3000
"""Each held-out answer is compared with all examples of its label, so their number is bounded too."""
_UNLIKE_SHARE = 0.1
"""The share of held-out examples that count as unlike the others. It sets how near a text has to be."""
_LEAST_MARGIN = 0.15
"""Where the examples are easy, no margin is seen to fail, and texts that fit no label would get through."""
_DOUBT = 0.1
"""The chance that a margin passes by luck."""


class _Rule(NamedTuple):
    least_similarity: float
    least_margin: float
    calibration: Any
    """From a margin to the share of such answers that were right."""


class Classifier:
    def __init__(self, vectors: Any, labels: list[int], groups: list[str], names: Any, precision: float) -> None:
        """`labels` are places among the rows of `names`. The examples of one group are held out together."""
        in_order = dict.fromkeys(group for _, group in sorted(zip(labels, groups, strict=True)))
        self._folds = {group: number % _FOLDS for number, group in enumerate(in_order)}
        folds = np.array([self._folds[group] for group in groups])
        truth = np.array(labels)
        self._by_label = [(vectors[truth == label], folds[truth == label]) for label in range(len(names))]
        points = np.vstack([vectors, names])
        targets = np.eye(len(names))[[*labels, *range(len(names))]]
        kernel = Nystroem(gamma=1, n_components=min(len(points), _LANDMARKS), random_state=0)
        features = kernel.fit_transform(points.astype(float))
        self._landmarks = kernel.components_

        self._weights = dict[int | None, Any]()
        for fold in (None, *range(_FOLDS)):
            rows = np.append(folds != fold, [True] * len(names))
            ridge = Ridge(alpha=0.1, fit_intercept=False).fit(features[rows], targets[rows])
            self._weights[fold] = ridge.coef_ @ kernel.normalization_
        tried = np.sort(np.random.default_rng(0).permutation(len(labels))[:_MOST_HELD_OUT])
        guesses = np.array([self._guess(vectors[place], int(folds[place])) for place in tried])
        known = {fold: folds[tried] != fold for fold in self._weights}
        self._rules = {fold: _rule(guesses[rows], truth[tried][rows], precision) for fold, rows in known.items()}

    def _guess(self, vector: Any, fold: int | None) -> tuple[int, float, float]:
        """The best label, its margin, and the cosine to its nearest example."""
        # Not `@`, whose threads spin for longer than this takes.
        closeness = np.exp(2 * np.einsum("ij,j->i", self._landmarks, vector) - 2)
        scores = np.einsum("ij,j->i", self._weights[fold], closeness)
        second, best = np.argsort(scores)[-2:]
        alike, folds = self._by_label[best]
        cosines = np.einsum("ij,j->i", alike, vector)[folds != (-1 if fold is None else fold)]
        return int(best), scores[best] - scores[second], cosines.max(initial=-1)

    def answer(self, vector: Any, without: set[str]) -> tuple[int, float] | None:
        """A label and its confidence, as they would be had those groups never been among the examples."""
        folds: set[int | None] = {self._folds[group] for group in without if group in self._folds}
        label, margin, similarity = self._guess(vector, fold := folds.pop() if folds else None)
        rule = self._rules[fold]
        if folds or rule is None or margin < rule.least_margin or similarity < rule.least_similarity:
            return None
        return label, float(np.interp(margin, rule.calibration.X_thresholds_, rule.calibration.y_thresholds_))


def _rule(guesses: Any, labels: Any, precision: float) -> _Rule | None:
    """The lowest margin at which the held-out answers show the precision, or None if there is none."""
    guessed, margins, similarities = guesses.T
    if len(set(labels)) < 2 or not (guessed == labels).any():
        return None
    least_similarity = max(0, np.quantile(similarities, _UNLIKE_SHARE))
    is_near = similarities >= least_similarity
    order = np.argsort(-margins[is_near])
    margins, is_right = margins[is_near][order], (guessed == labels)[is_near][order]
    right, wrong = np.cumsum(is_right), np.cumsum(~is_right)
    shown = margins[beta.ppf(_DOUBT, right, wrong + 1) >= precision]
    if not len(shown):
        return None
    calibration = IsotonicRegression(y_max=1 - 1 / (len(margins) + 2)).fit(margins, is_right)
    return _Rule(least_similarity, max(shown[-1], _LEAST_MARGIN), calibration)
