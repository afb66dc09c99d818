"""Prepare labels for subset 0/1 training in any multi-class tool: one target per factor.

The most probable label set is each factor's most probable set, side by side. So a tool that knows
nothing of multi-label data can find it, with far fewer classes than one target for all labels.
"""

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import ilf


def main() -> None:
    data = ilf.datasets.sample()  # synthetic
    X, X_new, Y, Y_new = train_test_split(
        pd.get_dummies(data.X), data.Y, test_size=0.5, random_state=0
    )
    scaler = StandardScaler().fit(X)

    def other_tool(targets: pd.DataFrame) -> pd.DataFrame:
        """Stands for any tool that learns one multi-class column at a time."""
        train, new = scaler.transform(X), scaler.transform(X_new)
        fitted = {
            name: LogisticRegression(max_iter=500).fit(train, targets[name]) for name in targets
        }
        return pd.DataFrame({name: fitted[name].predict(new) for name in fitted}, X_new.index)

    d = ilf.decompose(X, Y)  # on the training rows only
    codes = d.encode(Y)
    print(f"Classes per target: {codes.nunique().to_dict()}")
    print(f"One target for all labels would have {len(Y.drop_duplicates())}.\n")
    print(f"The code book of factor_1:\n{d.label_sets(d.factors[0])}\n")
    for name, predicted in {"factor": d.decode(other_tool(codes)), "label": other_tool(Y)}.items():
        right = (predicted == Y_new).all(axis=1).mean()
        print(f"Subset accuracy with one target per {name}: {right:.3f}")


if __name__ == "__main__":
    main()
