"""libsvm's support vector machine, on kernel matrices that BLAS computes."""

from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.base import Classifier


class SVMClassifier(Classifier):
    """Kernels are scaled by the number of features, so that one range of `C` suits any table.

    Probabilities are a softmax of the one-against-one votes: they rank, and are not calibrated.
    """

    def __init__(self, *, C: float = 3.0, kernel: str = "linear", balanced: bool = True) -> None:
        self.C, self.kernel, self.balanced = C, kernel, balanced

    def _kernel(self, x: Array) -> Array:
        if self.kernel == "linear":
            return x @ self.train_.T / x.shape[1]
        return pairwise_kernels(x, self.train_, metric=self.kernel)

    def _fit(self, x: Array, labels: Array) -> None:
        self.train_ = x.astype(float)
        self.svc_ = SVC(C=self.C, kernel="precomputed", class_weight="balanced" if self.balanced else None)
        self.svc_.fit(self._kernel(self.train_), labels)

    def _probabilities(self, x: Array) -> Array:
        scores = self.svc_.decision_function(self._kernel(x))
        return softmax(scores if scores.ndim == 2 else scores[:, None] * [-1, 1])
