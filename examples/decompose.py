"""Find which labels still depend on each other once the features are known, and ask why."""

import ilf


def main() -> None:
    data = ilf.datasets.sample()  # synthetic; for a file, ilf.load("tickets.csv", labels=-9)
    d = ilf.decompose(data.X, data.Y)
    print(d.summary(), end="\n\n")
    print(d.edges[["source", "target", "effect", "sign", "p_adjusted"]], end="\n\n")
    for factor in d.factors:
        print(f"{', '.join(factor)}: predicted from {', '.join(d.features(factor))}")

    # Angry customers make tickets both urgent and about billing, so the two labels are
    # correlated. Given the features, nothing is left of that.
    print("", d.explain("billing", "urgent"), d.explain("bug", "data_loss"), sep="\n\n")
    blind = ilf.decompose(None, data.Y)
    print(f"\nWith the features ignored, the largest factor has {len(blind.factors[0])} labels.")


if __name__ == "__main__":
    main()
