"""From a spreadsheet of cases to a report, a tuned file and a gate in CI, on the embedded model.

    pip install "aiservice[cli,evals,excel,local,rag]"
    cd examples/tuned_desk
    python make_cases.py
    aiservice eval tickets.py:untuned cases.xlsx --sheet Gate -o untuned.html    # How good is it today?
    python tune_tickets.py                                                       # Writes tuned.toml. It takes minutes.
    aiservice eval tickets.py:desk cases.xlsx --sheet Gate -o baseline.json      # Commit it, with tuned.*

The gate is one line in CI. It fails only if a change has made the desk worse by the paired test:

    aiservice eval tickets.py:desk cases.xlsx --sheet Gate --baseline baseline.json
"""

from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel

from aiservice import AiServices, chat_model

TUNED = Path(__file__).with_name("tuned.toml")


class Triage(BaseModel):
    team: Literal["billing", "delivery", "account", "repairs"]
    urgent: bool


class Desk(Protocol):
    def triage(self, message: str) -> Triage:
        """Say which team should answer the customer, and whether it is urgent."""
        ...


model = chat_model("local:tiny", temperature=0)
untuned = AiServices.create(Desk, model)
desk = AiServices.create(Desk, model, tuned=TUNED if TUNED.exists() else None)
