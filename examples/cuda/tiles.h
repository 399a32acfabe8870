// A matrix in square tiles, for the Cholesky and LU examples.
//
// A tile is made, updated and finished on a stream of its own, and others read it only once it is
// finished. So an event a tile states every dependency, and capturing the streams gives a graph
// with no edge that the algorithm does not need. The serial mode is the textbook one instead: in
// one stream it makes the whole matrix, then factors it, then checks it.
#ifndef EXAMPLES_CUDA_TILES_H
#define EXAMPLES_CUDA_TILES_H

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "common.h"

static const double zero = 0, one = 1, minus_one = -1;

// The diagonal outweighs the rest of its row, so neither factorisation needs to pivot.
static __global__ void fill_tile(double *tile, size_t side, size_t top, size_t left, size_t order,
                                 bool symmetric)
{
    FOR_EACH (i, side * side) {
        size_t row = top + i % side, column = left + i / side;
        size_t key = symmetric && row < column ? column * order + row : row * order + column;
        tile[i] = row == column ? (double)order : noise(key);
    }
}

static __global__ void fill_vector(double *vector, size_t count)
{
    FOR_EACH (i, count)
        vector[i] = noise(~i);
}

// The answer is checked without a second matrix: for a random x, x'Ax must equal (L'x)'(Ux).
// Each tile gives its share of these products.
enum Product { A_X, L_X, U_X, PRODUCTS };

enum Mode { STREAMS, GRAPH, SERIAL };

struct TileArguments {
    int tiles, side;
    Mode mode;
};

inline TileArguments tile_arguments(int argc, char **argv, const char *usage)
{
    const char *const names[] = {"streams", "graph", "serial"};
    for (Mode mode : {STREAMS, GRAPH, SERIAL})
        if (argc == 3 || (argc == 4 && strcmp(argv[3], names[mode]) == 0))
            return {number(argv[1], 1, 64), number(argv[2], 1, 32768), mode};
    misuse(usage);
}

struct Tile {
    int row, column;
    double *data;
    char *workspace; // calls that overlap may not share one
    cudaStream_t stream;
    cudaEvent_t finished;
    size_t shares[PRODUCTS]; // where in `products` each goes
};

class Matrix
{
  public:
    const int tiles, side;
    cublasHandle_t blas;
    cusolverDnHandle_t solver;

    // Of a symmetric matrix only the lower tiles exist.
    Matrix(TileArguments given, bool symmetric)
        : tiles(given.tiles), side(given.side), mode(given.mode), symmetric(symmetric)
    {
        CHECK(cublasCreate(&blas));
        CHECK(cusolverDnCreate(&solver));
        CHECK(cudaStreamCreateWithFlags(&origin, cudaStreamNonBlocking));
        CHECK(cudaEventCreateWithFlags(&prepared, cudaEventDisableTiming));
        for (int j = 0; j < tiles; j++)
            for (int i = symmetric ? j : 0; i < tiles; i++)
                add_tile(i, j);
        products = allocate<double>(shares.size());
    }

    // Readies tile (I, J) for its updates, and turns both libraries to its stream.
    double *begin(int i, int j)
    {
        turn_to(at(i, j));
        if (mode != SERIAL) {
            CHECK(cudaStreamWaitEvent(current->stream, prepared));
            generate();
        }
        return current->data;
    }

    // A finished tile, for the one begun to read.
    const double *read(int i, int j)
    {
        if (mode != SERIAL)
            CHECK(cudaStreamWaitEvent(current->stream, at(i, j).finished));
        return at(i, j).data;
    }

    void finish()
    {
        if (mode == SERIAL)
            return;
        check();
        CHECK(cudaEventRecord(current->finished, current->stream));
        CHECK(cudaStreamWaitEvent(origin, current->finished));
    }

    double *first_tile()
    {
        return all[0].data;
    }

    // Runs the tasks that FACTOR issues, checks the result and returns the exit status.
    template <typename Tasks> int solve(Tasks factor)
    {
        if (mode == GRAPH)
            CHECK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeRelaxed));
        else
            run.start();
        launch(fill_vector, side, origin, x, side);
        CHECK(cudaMemsetAsync(products, 0, shares.size() * sizeof(double), origin));
        CHECK(cudaEventRecord(prepared, origin));
        if (mode == SERIAL)
            for_each_tile(&Matrix::generate);
        factor();
        if (mode == SERIAL)
            for_each_tile(&Matrix::check);
        if (mode == GRAPH)
            launch_captured();
        CHECK(cudaStreamSynchronize(origin));
        CHECK(cudaMemcpy(shares.data(), products, shares.size() * sizeof(double),
                         cudaMemcpyDeviceToHost));
        double error = relative_error();
        printf("order %d, relative error %.1e\n", tiles * side, error);
        return run.finish(error < 1e-12);
    }

  private:
    Tile &at(int i, int j)
    {
        return all[j * tiles + i];
    }

    bool has_share(const Tile &tile, Product product) const
    {
        return product == A_X ||
               (product == L_X ? tile.row >= tile.column : tile.row <= tile.column && !symmetric);
    }

    void add_tile(int i, int j)
    {
        Tile &tile = at(i, j);
        tile = {i,       j, allocate<double>(elements), allocate<char>(workspace_bytes), origin,
                nullptr, {}};
        if (mode != SERIAL) {
            CHECK(cudaStreamCreateWithFlags(&tile.stream, cudaStreamNonBlocking));
            CHECK(cudaEventCreateWithFlags(&tile.finished, cudaEventDisableTiming));
        }
        for (Product product : {A_X, L_X, U_X})
            if (has_share(tile, product)) {
                tile.shares[product] = shares.size();
                shares.resize(shares.size() + side);
            }
    }

    void turn_to(Tile &tile)
    {
        current = &tile;
        CHECK(cusolverDnSetStream(solver, tile.stream));
        CHECK(cublasSetStream(blas, tile.stream));
        CHECK(cublasSetWorkspace(blas, tile.workspace, workspace_bytes));
    }

    void for_each_tile(void (Matrix::*action)())
    {
        for (Tile &tile : all)
            if (tile.data) {
                turn_to(tile);
                (this->*action)();
            }
    }

    void generate()
    {
        launch(fill_tile, elements, current->stream, current->data, side, current->row * side,
               current->column * side, tiles * side, symmetric);
        multiply(A_X);
    }

    void check()
    {
        for (Product product : {L_X, U_X})
            if (has_share(*current, product))
                multiply(product);
        run.add(current->data, elements, current - all.data(), current->stream);
    }

    void multiply(Product product)
    {
        const double *tile = current->data;
        double *y = products + current->shares[product];
        cublasOperation_t operation = product == L_X ? CUBLAS_OP_T : CUBLAS_OP_N;
        if (product == A_X || current->row != current->column) {
            CHECK(cublasDgemv(blas, operation, side, side, &one, tile, side, x, 1, &zero, y, 1));
            return;
        }
        CHECK(cublasDcopy(blas, side, x, 1, y, 1));
        CHECK(cublasDtrmv(blas, product == L_X ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
                          operation,
                          product == L_X && !symmetric ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT,
                          side, tile, side, y, 1));
    }

    void launch_captured()
    {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        CHECK(cudaStreamEndCapture(origin, &graph));
        CHECK(cudaGraphInstantiate(&executable, graph, 0));
        run.start();
        CHECK(cudaGraphLaunch(executable, origin));
    }

    double share(int i, int j, Product product, size_t element)
    {
        const Tile &tile = at(i, j);
        return tile.data && has_share(tile, product) ? shares[tile.shares[product] + element] : 0;
    }

    double relative_error()
    {
        double before = 0, after = 0;
        for (int k = 0; k < tiles; k++)
            for (size_t e = 0; e < (size_t)side; e++) {
                double a = 0, l = 0, u = 0;
                for (int other = 0; other < tiles; other++) {
                    int mirrored = symmetric && other != k ? 2 : 1;
                    a += mirrored * share(k, other, A_X, e);
                    l += share(other, k, L_X, e);
                    u += share(k, other, U_X, e);
                }
                before += noise(~e) * a;
                after += l * (symmetric ? l : u);
            }
        return fabs(after / before - 1);
    }

    const Mode mode;
    const bool symmetric;
    const size_t elements = (size_t)side * side;
    // A 128th of a tile, up to the 4 MiB that cuBLAS recommends.
    const size_t workspace_bytes = std::min<size_t>(elements * sizeof(double) / 128, 4 << 20);
    std::vector<Tile> all = std::vector<Tile>(tiles * tiles);
    std::vector<double> shares;
    double *products;
    double *x = allocate<double>(side);
    cudaStream_t origin;
    cudaEvent_t prepared;
    Run run;
    Tile *current = nullptr;
};

#endif
