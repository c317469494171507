"""libsvm's support vector machine, on kernel matrices that BLAS computes."""

from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.base import Classifier


class SVMClassifier(Classifier):
    """A one-against-one support vector machine.

    Its probabilities are a softmax of the votes. They rank the classes, but are not calibrated.

    Parameters
    ----------
    C : float, default=3.0
        The cost of a margin violation. Kernels are scaled by the number of features, so that one range of `C`
        suits any table.
    kernel : {"linear", "rbf", "poly", "sigmoid"}, default="linear"
        The kernel, with the default parameters of scikit-learn's `pairwise_kernels`.
    balanced : bool, default=True
        Whether to weight samples so that every class counts equally.

    Attributes
    ----------
    train_ : ndarray of shape (n_samples, n_features)
        The training samples, with which a new sample's kernel values are computed.
    svc_ : sklearn.svm.SVC
        The machine, fitted to the kernel matrix.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Tong et al. (2017). Five-class differential diagnostics of neurodegenerative diseases using random undersampling
    boosting. NeuroImage: Clinical 15.

    Lampe et al. (2022). Comparative analysis of machine learning algorithms for multi-syndrome classification of
    neurodegenerative syndromes. Alzheimer's Research & Therapy 14.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import SVMClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = SVMClassifier(kernel="rbf").fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    """

    def __init__(self, *, C: float = 3.0, kernel: str = "linear", balanced: bool = True) -> None:
        self.C = C
        self.kernel = kernel
        self.balanced = balanced

    def _kernel_matrix(self, x: Array) -> Array:
        """Shaped (rows, training rows)."""
        if self.kernel == "linear":
            return x @ self.train_.T / x.shape[1]
        return pairwise_kernels(x, self.train_, metric=self.kernel)

    def _fit(self, x: Array, labels: Array) -> None:
        self.train_ = x.astype(float)
        self.svc_ = SVC(C=self.C, kernel="precomputed", class_weight="balanced" if self.balanced else None)
        self.svc_.fit(self._kernel_matrix(self.train_), labels)

    def _probabilities(self, x: Array) -> Array:
        scores = self.svc_.decision_function(self._kernel_matrix(x))
        if scores.ndim == 1:  # with two classes there is one score, positive for the second
            scores = scores[:, None] * [-1, 1]
        return softmax(scores)
