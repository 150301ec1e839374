"""Tunes the desk on one sheet of the cases. The other sheet is the gate's, and tuning never sees it."""

from tickets import TUNED, untuned

from aiservice import CaseFile, Limits
from aiservice.evals import tune

# A model this small writes no useful wording. With a larger one at hand, name it as wording=.
tuning = tune(untuned.triage, CaseFile("cases.xlsx", "Tuning"), limits=Limits(tokens=200_000), wording=False)
tuning.save(TUNED)
print(tuning)
