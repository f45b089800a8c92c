"""The Peng-Wei model on HiGHS, with its triangle inequalities as lazy cuts.

Every partition satisfies Z[s,t] + Z[s,u] ≤ Z[s,s] + Z[t,u], so a program with only some of these rows is a relaxation
and its bound is valid. The LP with the rows that it needs is nearly always tight, and then no MILP is solved.
"""

import numpy as np
from scipy import sparse

from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.result import Status
from certiclust.models.solvers.highs import Highs
from certiclust.models.solvers.program import Program
from certiclust.models.solvers.state import SolveState
from certiclust.models.tuning import TOLERANCE, TRIANGLES_PER_POINT


def lazy_triangles(state: SolveState, positions: Ints) -> Status:
    """Cut the LP, and then the MILP, until the gap closes. `positions` places each pair within Z."""
    program = state.program
    program.require_linear("HiGHS")
    columns = program.spans["Z"].start + positions
    links = _idle_links(program)
    highs = Highs(program, state.clock, ~links & ~program.rows_of("triangle"))  # Solutions face all rows later.
    relaxed = True
    while True:
        run = highs.run(gap=state.gap / 2, start=state.start, relaxed=relaxed)
        if run.columns is not None:
            state.offer(run.columns)
        state.prove(run.lower_bound, run.nodes)
        if state.closed or run.status != Status.OPTIMAL or run.columns is None:
            return run.status
        if len(triangles := _most_violated(run.columns[columns])):
            s, t, u = triangles.T
            terms = np.column_stack([columns[s, t], columns[s, u], columns[s, s], columns[t, u]]).ravel()
            entries = np.tile([1.0, 1.0, -1.0, -1.0], len(s)), terms, np.arange(0, len(terms) + 1, 4)
            matrix = sparse.csr_array(entries, (len(s), len(program.cost)))
            highs.add_rows(matrix, np.full(len(s), -np.inf), np.zeros(len(s)))
        elif relaxed:
            highs.add_own_rows(links)
            relaxed = False
        else:
            return Status.OPTIMAL


def _idle_links(program: Program) -> Bools:
    """The rows that tie a y to Z, where nothing else holds that y. They would only slow the LP down."""
    links, y = program.rows_of("apart", "together"), program.spans["y"]
    held = (abs(program.matrix[~links]).sum(axis=0) > 0) | (program.cost != 0) | (program.lower == program.upper)
    idle: Bools = links & (abs(program.matrix[:, y]) @ held[y] == 0)
    return idle


def _most_violated(Z: Floats) -> Ints:
    """Rows (s, t, u). Each t gets its worst u, which spreads the cuts of a point over its neighbours."""
    triangles = set()
    for s, row in enumerate(Z):
        excess = row[:, None] + row - row[s] - Z
        excess[s] = excess[:, s] = 0
        np.fill_diagonal(excess, 0)
        worst = excess.max(axis=1)
        for t in np.argsort(-worst)[:TRIANGLES_PER_POINT]:
            if worst[t] > TOLERANCE * max(row[s], 1):
                triangles.add((s, *sorted((t, excess[t].argmax()))))
    return np.array(sorted(triangles), dtype=np.int64).reshape(-1, 3)
