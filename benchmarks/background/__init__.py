"""Measures lists of conversations, and started runs.

- `pages`: the wall time of a page of 50 conversations, at the head of the list and in its middle, among 100 and among
  100,000. The conversations are written through the store, one turn each.
- `lag`: a run says a word every 20 ms, and each word is the time at which it was said. A reader in another process
  notes how old each one is when it arrives.
- `held`: one process starts 1,000 runs, each a turn of a conversation in SQLite, and holds them until all have ended.
  The mock takes eight seconds for each answer, whole or as 50 deltas. The figure is the process's CPU for each run.
  The peer is agno's `arun(background=True)`, whole and streamed. Ours always streams, and stores every event.
"""
