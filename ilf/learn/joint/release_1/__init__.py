"""How the default learner of release 0.1.0 predicts. Only its saved models use this."""
