"""Learning from labelled examples, beside DSPy: `python -m benchmarks.learning`."""
