# SPDX-License-Identifier: GPL-2.0
"""The one linear program that the oracle needs."""

from collections.abc import Sequence

TINY = 1e-9


def largest_sum(rows: Sequence[Sequence[float]], limits: Sequence[float]) -> float:
    """The largest sum of an x >= 0 with each row . x <= its limit. No limit is negative."""
    columns = len(rows[0])
    table = [[*row, *(float(slack == index) for slack in range(len(rows))), limit]
             for index, (row, limit) in enumerate(zip(rows, limits))]
    basis = list(range(columns, columns + len(rows)))
    gain = [1.0] * columns + [0.0] * (len(rows) + 1)

    # Taking the first column and row that will do is Bland's rule, which cannot cycle.
    while (enter := next((at for at, value in enumerate(gain[:-1]) if value > TINY), -1)) >= 0:
        *_, leave = min((round(row[-1] / row[enter], 9), basis[index], index)
                        for index, row in enumerate(table) if row[enter] > TINY)
        pivot = [value / table[leave][enter] for value in table[leave]]
        for row in *table, gain:
            if factor := row[enter]:
                row[:] = [value - factor * step for value, step in zip(row, pivot)]
        table[leave], basis[leave] = pivot, enter
    return -gain[-1]
