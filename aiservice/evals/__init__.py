"""Measuring a typed callable on labelled cases, comparing two measurements, and tuning a method."""

from aiservice.evals.comparison import Comparison, Flip, assert_not_worse, compare
from aiservice.evals.evaluation import aevaluate, evaluate
from aiservice.evals.recorded import acases_from_feedback, cases_from_feedback
from aiservice.evals.report import Attempt, EvalReport
from aiservice.evals.scorers import judge, supported_by_sources, tools_called
from aiservice.evals.statistics import Score
from aiservice.evals.tuning import atune, tune
from aiservice.learning.cases import Case
from aiservice.service.tuned import Tuning

__all__ = [
    "Attempt",
    "Case",
    "Comparison",
    "EvalReport",
    "Flip",
    "Score",
    "Tuning",
    "acases_from_feedback",
    "aevaluate",
    "assert_not_worse",
    "atune",
    "cases_from_feedback",
    "compare",
    "evaluate",
    "judge",
    "supported_by_sources",
    "tools_called",
    "tune",
]
