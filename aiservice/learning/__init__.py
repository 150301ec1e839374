"""Labelled cases: reading them, showing them to a model, and answering from them alone."""
