// Tiled LU factorisation without pivoting, on cuBLAS and cuSOLVER.
#include "tiles.h"

// Column by column, each tile takes all its updates from the tiles above it and to its left.
static void factor(Matrix &matrix, double *workspace, int *info)
{
    const int n = matrix.side;
    for (int j = 0; j < matrix.tiles; j++)
        for (int i = 0; i < matrix.tiles; i++) {
            double *tile = matrix.begin(i, j);
            for (int k = 0; k < i && k < j; k++)
                CHECK(cublasDgemm(matrix.blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &minus_one,
                                  matrix.read(i, k), n, matrix.read(k, j), n, &one, tile, n));
            if (i < j)
                CHECK(cublasDtrsm(matrix.blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
                                  CUBLAS_OP_N, CUBLAS_DIAG_UNIT, n, n, &one, matrix.read(i, i), n,
                                  tile, n));
            else if (i == j)
                CHECK(cusolverDnDgetrf(matrix.solver, n, n, tile, n, workspace, nullptr, info));
            else
                CHECK(cublasDtrsm(matrix.blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER,
                                  CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, n, &one, matrix.read(j, j),
                                  n, tile, n));
            matrix.finish();
        }
}

int main(int argc, char **argv)
{
    TileArguments given = tile_arguments(argc, argv, "lu TILES SIDE [streams|graph|serial]");
    Matrix matrix(given, false);

    // Each diagonal tile depends on the one before, so they can share a workspace.
    int count;
    CHECK(cusolverDnDgetrf_bufferSize(matrix.solver, given.side, given.side, matrix.first_tile(),
                                      given.side, &count));
    double *workspace = allocate<double>(count);
    int *info = allocate<int>(1);
    return matrix.solve([&] { factor(matrix, workspace, info); });
}
