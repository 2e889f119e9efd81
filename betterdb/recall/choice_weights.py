"""The weights of the choice of conversations, as scripts/benchmarks/fit_choice.py prints them."""

WEIGHTS = {
    "constant": -4.6,
    "prompt number": -0.45,
    "length": -0.2,
    "conversations ago": -0.25,
    "branch": 0.6,
    "branch named": 1.5,
    "new words": 0.8,
    "best passage": 2.0,
    "card": 1.4,
    "anchors": 0.8,
}
