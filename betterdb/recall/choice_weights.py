"""The weights of the choice of conversations, as scripts/benchmarks/fit_choice.py prints them."""

WEIGHTS = {
    "constant": -4.59,
    "prompt number": -0.41,
    "length": -0.44,
    "conversations ago": -0.31,
    "branch": 1.55,
    "branch named": 0.96,
    "new words": 0.94,
    "best passage": 1.54,
    "card": 1.63,
    "anchor": 1.44,
    "size": 0.39,
}
