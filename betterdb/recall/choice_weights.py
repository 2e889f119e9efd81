"""The weights of the choice of conversations, as scripts/benchmarks/fit_choice.py prints them."""

WEIGHTS = {
    "constant": -4.17,
    "prompt number": -0.38,
    "length": -0.39,
    "conversations ago": -0.3,
    "branch": 1.21,
    "branch named": 1.13,
    "new words": 0.96,
    "best passage": 1.83,
    "card": 1.4,
    "anchors": 0.68,
}
