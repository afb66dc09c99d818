"""Write sample.csv: synthetic support tickets whose labels have planted factors."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

N_ROWS = 2000


def main() -> None:
    rng = np.random.default_rng(0)

    def draw(log_odds: np.ndarray) -> np.ndarray:
        return (rng.random(N_ROWS) < expit(log_odds)).astype(int)

    plan = rng.choice(["free", "team", "enterprise"], N_ROWS, p=[0.45, 0.35, 0.2])
    channel = rng.choice(["email", "chat", "phone"], N_ROWS)
    money, error, access, anger = rng.standard_normal((4, N_ROWS)).round(2)
    days_since_release = rng.integers(0, 60, N_ROWS)
    paying, fresh = 1.0 * (plan != "free"), np.exp(-days_since_release / 10)

    billing = draw(2 * money + paying + anger - 1.5)
    refund = draw(4 * billing + 0.8 * anger - 3.8)
    bug = draw(2 * error + 2 * fresh + anger - 1.2)
    crash = draw(4 * bug + 0.5 * error - 4)
    login = draw(2 * access + fresh + 0.8 * anger - 1.2)
    table = {
        "ticket_id": [f"T{number:04}" for number in range(1, N_ROWS + 1)],
        "plan": plan,
        "channel": channel,
        "money_words": money,
        "error_words": error,
        "access_words": access,
        "anger": anger,
        "days_since_release": days_since_release,
        "length": rng.lognormal(4.5, 0.6, N_ROWS).astype(int),
        "billing": billing,
        "refund": refund,
        "invoice": draw(5.5 * billing - 5 * refund + 0.5 * paying - 4.2),
        "bug": bug,
        "crash": crash,
        "data_loss": draw(4.5 * crash + 0.5 * anger - 4.2),
        "login": login,
        "password_reset": draw(4.5 * login + (channel == "chat") - 4.2),
        "urgent": draw(2.5 * anger + 2 * (plan == "enterprise") + error - 2),
    }
    pd.DataFrame(table).to_csv(Path(__file__).with_name("sample.csv"), index=False)


if __name__ == "__main__":
    main()
