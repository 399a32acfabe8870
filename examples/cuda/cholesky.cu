// Tiled Cholesky factorisation, A = LL', on cuBLAS and cuSOLVER.
#include "tiles.h"

// Column by column, each tile takes all its updates from the columns to its left.
static void factor(Matrix &matrix, double *workspace, int workspace_count, int *info)
{
    const int n = matrix.side;
    const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    for (int j = 0; j < matrix.tiles; j++) {
        double *diagonal = matrix.begin(j, j);
        for (int k = 0; k < j; k++)
            CHECK(cublasDsyrk(matrix.blas, lower, CUBLAS_OP_N, n, n, &minus_one, matrix.read(j, k),
                              n, &one, diagonal, n));
        CHECK(cusolverDnDpotrf(matrix.solver, lower, n, diagonal, n, workspace, workspace_count,
                               info));
        matrix.finish();

        for (int i = j + 1; i < matrix.tiles; i++) {
            double *tile = matrix.begin(i, j);
            for (int k = 0; k < j; k++)
                CHECK(cublasDgemm(matrix.blas, CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &minus_one,
                                  matrix.read(i, k), n, matrix.read(j, k), n, &one, tile, n));
            CHECK(cublasDtrsm(matrix.blas, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T,
                              CUBLAS_DIAG_NON_UNIT, n, n, &one, matrix.read(j, j), n, tile, n));
            matrix.finish();
        }
    }
}

int main(int argc, char **argv)
{
    TileArguments given = tile_arguments(argc, argv, "cholesky TILES SIDE [streams|graph|serial]");
    Matrix matrix(given, true);

    // Each diagonal tile depends on the one before, so they can share a workspace.
    int count;
    CHECK(cusolverDnDpotrf_bufferSize(matrix.solver, CUBLAS_FILL_MODE_LOWER, given.side,
                                      matrix.first_tile(), given.side, &count));
    double *workspace = allocate<double>(count);
    int *info = allocate<int>(1);
    return matrix.solve([&] { factor(matrix, workspace, count, info); });
}
