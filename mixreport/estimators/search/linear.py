"""Symmetric 5 × 5 systems. At this size a LAPACK call costs more than the arithmetic."""

from mixreport.core import Array
from mixreport.core.jit import helper


@helper
def factorise(matrix: Array) -> bool:
    """L D Lᵀ in place from the lower triangle, leaving 1/D on the diagonal. False unless positive definite."""
    for column in range(5):
        pivot = matrix[column, column]
        if not pivot > 0:
            return False
        inverse = 1.0 / pivot
        matrix[column, column] = inverse
        for row in range(4, column, -1):
            factor = matrix[row, column] * inverse
            for other in range(column + 1, row + 1):
                matrix[row, other] -= factor * matrix[other, column]
            matrix[row, column] = factor
    return True


@helper
def solve(factors: Array, vector: Array) -> None:
    """Overwrite `vector` with the solution, given the output of `factorise`."""
    for row in range(1, 5):
        for column in range(row):
            vector[row] -= factors[row, column] * vector[column]
    for row in range(4, -1, -1):
        total = vector[row] * factors[row, row]
        for below in range(row + 1, 5):
            total -= factors[below, row] * vector[below]
        vector[row] = total
