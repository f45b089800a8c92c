"""Exact solves on HiGHS, which takes no quadratic rows, by relaxations that gain rows until the gap closes."""

import numpy as np
from scipy import sparse

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.errors import InputError
from certiclust.core.result import Result, Status
from certiclust.models import tuning
from certiclust.models.formulations.base import Model
from certiclust.models.formulations.peng_wei import CoMembership
from certiclust.models.reading import Program
from certiclust.models.solutions import SolveState
from certiclust.models.solvers.highs import Highs


def on_highs(state: SolveState) -> Status:
    if isinstance(state.formulation, CoMembership):
        return lazy_triangles(state, state.formulation.pair_positions())
    return outer_approximation(state)


def solve_as_built(model: Model, gap: float, clock: Clock) -> Result:
    """`solve_highs` for a model with boxes and no additions, as part of a longer run that lends it the clock."""
    state = SolveState(model, gap, clock)
    return state.result(state.run(on_highs))


def outer_approximation(state: SolveState) -> Status:
    """Solve formulation (1) or Q as MILPs under more and more tangents until the gap closes, and say why that ended.

    Each square μ² becomes a column q held above tangents, q ≥ 2tμ − t². Tangents lie below the square, and squares
    occur only where a smaller value helps, so each MILP is a relaxation and its bound is valid. Linear rows pass
    unchanged.
    """
    _require_convex_squares(state.program)
    master = Tangents(state)
    if state.best is not None:
        master.add_around(state.best)
    while True:
        run = master.highs.run(gap=state.gap / 2, start=state.start)
        known = master.count
        if run.columns is not None:
            state.offer(run.columns)
            _refine(state, master, run.columns)
        state.prove(run.lower_bound, run.nodes)
        if state.closed or run.status != Status.OPTIMAL or master.count == known:
            return run.status


class Tangents:
    """The MILP, and the points at which each of its squares has a tangent."""

    def __init__(self, state: SolveState) -> None:
        program = self.program = state.program
        self.highs = Highs(program, state.clock)
        self.columns = program.products[:, 0]
        self.lower, self.upper = program.lower[self.columns], program.upper[self.columns]
        self.points = [np.empty(0) for _ in self.columns]
        # Centres can swap numbers, so a tangent that one of them needs goes to the same coordinate of all.
        span, d = program.spans.get("mu", slice(0, 0)), state.formulation.points.shape[1]
        axes = np.where((self.columns >= span.start) & (self.columns < span.stop), (self.columns - span.start) % d, -1)
        self.alike = (axes[:, None] == axes) & (axes >= 0) | np.eye(len(axes), dtype=bool)
        self._add(list(np.linspace(self.lower, self.upper, tuning.FIRST_TANGENTS, axis=1)))

    @property
    def count(self) -> int:
        return sum(map(len, self.points))

    def add_around(self, x: Floats) -> None:
        offsets = np.outer(self.upper - self.lower, tuning.TANGENT_OFFSETS)
        self._add([(x[self.columns[alike], None] + offsets[alike]).ravel() for alike in self.alike])

    def separate(self, columns: Floats) -> bool:
        """Add a tangent wherever a square is underestimated, and say whether any was new."""
        known, at = self.count, columns[self.columns]
        short = at**2 - columns[len(self.program.variables) :] > tuning.SOLVER_TOLERANCE
        self._add([at[square : square + 1] if short[square] else np.empty(0) for square in range(len(at))])
        return self.count > known

    def _add(self, wanted: list[Floats]) -> None:
        for square, points in enumerate(wanted):
            wanted[square] = np.unique(np.clip(points, self.lower[square], self.upper[square]))
            apart = np.abs(wanted[square][:, None] - self.points[square]).min(axis=1, initial=np.inf)
            wanted[square] = wanted[square][apart > tuning.SOLVER_TOLERANCE]
            self.points[square] = np.append(self.points[square], wanted[square])
        squares = np.repeat(np.arange(len(wanted)), [len(points) for points in wanted]).astype(np.int64)
        if len(squares):
            t = np.concatenate(wanted)
            rows = np.tile(np.arange(len(t)), 2)
            columns = np.concatenate([len(self.program.variables) + squares, self.columns[squares]])
            entries = np.append(np.ones(len(t)), -2 * t), (rows, columns)
            matrix = sparse.csr_array(entries, (len(t), len(self.program.cost)))
            self.highs.add_rows(matrix, -(t**2), np.full(len(t), np.inf))


def _refine(state: SolveState, master: Tangents, columns: Floats) -> None:
    """Add tangents until this assignment is known not to beat the best solution, which it may itself become.

    Tangents at its centroids settle that at once, unless added constraints hold the centres elsewhere. Then LPs
    close in on them.
    """
    if not master.separate(columns):
        return
    program = state.program
    labels, centers = state.formulation.decode(program.values(columns))
    centroids = state.search.best_centers(labels, centers)
    master.add_around(program.with_values(columns, state.formulation.encode(labels, centroids)))
    for _ in range(tuning.MOST_REFINEMENTS):
        run = master.highs.run_fixed(columns)
        if run is None or run.columns is None:
            return
        state.offer(run.columns)
        settled = run.objective + state.gap / 4 * abs(run.objective) >= state.objective
        if settled or not master.separate(run.columns):
            return


def _require_convex_squares(program: Program) -> None:
    n = len(program.variables)
    first, second = program.products.T
    usable = (first == second) & np.isfinite(program.lower[first]) & np.isfinite(program.upper[first])
    terms = program.matrix[:, n:].tocoo()
    limit = np.where(terms.data > 0, program.row_lower[terms.row], program.row_upper[terms.row])
    names = [program.constraints[row].name for row in terms.row[~usable[terms.col] | np.isfinite(limit)][:1]]
    if names or (program.cost[n:] < 0).any() or not usable.all():
        raise InputError(
            f"{names[0] if names else 'the objective'} is not linear or a convex sum of squares of bounded variables, "
            "so outer approximation cannot keep it: use solve_scip"
        )


def lazy_triangles(state: SolveState, positions: Ints) -> Status:
    """Cut the Peng-Wei LP, and then the MILP, until the gap closes. `positions` places each pair within Z.

    Every partition satisfies Z[s,t] + Z[s,u] ≤ Z[s,s] + Z[t,u], so a program with only some of these rows is a
    relaxation and its bound is valid. The LP with the rows that it needs is nearly always tight, and then no MILP is
    solved.
    """
    program = state.program
    program.require_linear("HiGHS")
    columns = program.spans["Z"].start + positions
    # The rows that tie a y to Z would only slow the LP down, where nothing else holds that y.
    links, y = program.rows_of("apart", "together"), program.spans["y"]
    held = (abs(program.matrix[~links]).sum(axis=0) > 0) | (program.cost != 0) | (program.lower == program.upper)
    links &= abs(program.matrix[:, y]) @ held[y] == 0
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


def _most_violated(Z: Floats) -> Ints:
    """Rows (s, t, u). Each t gets its worst u, which spreads the cuts of a point over its neighbours."""
    triangles = set()
    for s, row in enumerate(Z):
        excess = row[:, None] + row - row[s] - Z
        excess[s] = excess[:, s] = 0
        np.fill_diagonal(excess, 0)
        worst = excess.max(axis=1)
        for t in np.argsort(-worst)[: tuning.TRIANGLES_PER_POINT]:
            if worst[t] > tuning.TOLERANCE * max(row[s], 1):
                triangles.add((s, *sorted((t, excess[t].argmax()))))
    return np.array(sorted(triangles), dtype=np.int64).reshape(-1, 3)
