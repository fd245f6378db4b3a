// Small dense matrices, as arrays of rows.

export type Vector = Float64Array;
export type Matrix = Vector[];

export function createMatrix(size: number, getEntry: (row: number, col: number) => number): Matrix {
  return Array.from({ length: size }, (_, row) =>
    new Float64Array(size).map((_, col) => getEntry(row, col)),
  );
}

export function computeDot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** Adds `factor` times `source` to `target`. */
export function addScaled(target: Vector, source: ArrayLike<number>, factor: number): void {
  for (let i = 0; i < target.length; i++) target[i] += factor * source[i];
}

export function multiplyVector(matrix: Matrix, vector: Vector): Vector {
  return new Float64Array(matrix.map((row) => computeDot(row, vector)));
}

/** Returns an upper triangular U for which U * transpose(U) is the inverse of the positive definite `matrix`. */
export function factorInverse(matrix: Matrix): Matrix {
  const size = matrix.length;
  const cholesky = createMatrix(size, () => 0);
  const inverse = createMatrix(size, () => 0);
  for (let i = 0; i < size; i++) {
    for (let j = 0; j <= i; j++) {
      const remainder = matrix[i][j] - computeDot(cholesky[i].subarray(0, j), cholesky[j]);
      cholesky[i][j] = i === j ? Math.sqrt(remainder) : remainder / cholesky[j][j];
    }
    // Row j of `inverse` is column j of the Cholesky factor's inverse.
    for (let j = 0; j <= i; j++)
      inverse[j][i] =
        (Number(i === j) - computeDot(cholesky[i].subarray(0, i), inverse[j])) / cholesky[i][i];
  }
  return inverse;
}
