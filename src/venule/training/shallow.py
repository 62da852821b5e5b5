"""The steps that are fitted at once, with no loop: a PCA and an SVM."""

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from torch import nn

from venule.models.classifiers import rbf_kernel
from venule.training.recipe import DecisionRule


def fit_projection(features: np.ndarray, components: int, seed: int) -> nn.Module:
    """Layers that give the principal components, each at unit variance."""
    pca = PCA(min(components, len(features) - 1, features.shape[1]), random_state=seed).fit(features)
    spreads = np.sqrt(pca.explained_variance_ + 1e-6 * pca.explained_variance_[0])  # copies of an image leave zeros
    weight = torch.from_numpy(pca.components_ / spreads[:, None]).float()
    layer = nn.Linear(*weight.shape[::-1])
    layer.load_state_dict({"weight": weight, "bias": -weight @ torch.from_numpy(pca.mean_).float()})
    # New images lie mostly outside the fitted ones' span, so they come out shorter, each by its own amount.
    return nn.Sequential(layer, nn.RMSNorm(len(weight), eps=1e-12, elementwise_affine=False))


def fit_svm(vectors: np.ndarray, labels: np.ndarray, decision: DecisionRule) -> dict[str, np.ndarray]:
    """An RBF machine for each class against the rest, as the arrays of a `Classifier`."""
    kernel, classes = rbf_kernel(vectors, vectors, decision.gamma).astype(np.float64), labels.max() + 1
    machines = OneVsRestClassifier(SVC(C=decision.penalty, kernel="precomputed"))
    machines.fit(kernel, labels[:, None] == np.arange(classes))
    weights = np.zeros((classes, len(vectors)), np.float32)
    for row, machine in zip(weights, machines.estimators_, strict=True):
        row[machine.support_] = machine.dual_coef_[0]
    bias = np.array([machine.intercept_[0] for machine in machines.estimators_], np.float32)
    return {"weights": weights, "bias": bias, "support": vectors, "gamma": np.array(decision.gamma)}
