"""Measure speed, memory and fidelity: `python -m benchmarks SUITE INPUT [OPTIONS]`.

A suite is a function from a `Workload` to a table. `__main__.SUITES` lists them.
"""
