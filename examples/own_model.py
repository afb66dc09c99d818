"""Put a joint layer on a model that ilf did not train: here, boosted trees, one per label."""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.multioutput import MultiOutputClassifier

import ilf
from ilf.decision import mean_loss


def main() -> None:
    data = ilf.datasets.sample()  # synthetic
    X, Y = pd.get_dummies(data.X), data.Y
    train, held_out, new = slice(700), slice(700, 1400), slice(1400, None)
    trees = GradientBoostingClassifier(n_estimators=30, max_depth=2, random_state=0)
    own = MultiOutputClassifier(trees).fit(X[train], Y[train])
    P, P_new = own.predict_proba(X[held_out]), own.predict_proba(X[new])

    print("The dependence that the trees miss:")
    print(ilf.decompose(None, Y[held_out], probabilities=P).summary(), end="\n\n")

    joint = ilf.JointCalibrator().fit(P, Y[held_out])
    p = joint.predict_distribution(P_new)
    for loss in "subset_zero_one", "macro_f1":
        before, after = (
            mean_loss(Y[new], said, loss) for said in (own.predict(X[new]), p.decode(loss))
        )
        print(f"Loss {loss}: {before:.3f} for the trees, {after:.3f} with the joint layer")

    known = Y[new].mask(np.random.default_rng(0).random(Y[new].shape) < 0.5)
    for name, distribution in {"nothing": p, "half of the labels": p.condition(known)}.items():
        is_wrong = (distribution.decode("hamming") != Y[new]).to_numpy()
        print(f"Errors on the hidden labels, given {name}: {is_wrong[known.isna()].mean():.3f}")


if __name__ == "__main__":
    main()
