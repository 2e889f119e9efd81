"""The weights of the choice of conversations, as scripts/benchmarks/fit_choice.py prints them."""

WEIGHTS = {
    "constant": -4.5,
    "prompt number": -0.3,
    "length": -0.3,
    "conversations ago": -0.25,
    "branch": 1.2,
    "branch named": 0.9,
    "new words": 1.0,
    "best passage": 1.8,
    "card": 1.4,
    "anchors": 0.5,
}
