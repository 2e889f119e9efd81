"""RQ: the worker, its schedule, and its one job."""
