/* cuSOLVER's dense Cholesky and LU factorisations. They need no workspace to speak of. */
#include <cusolverDn.h>
#include <stdlib.h>

#include "base/xalloc.h"
#include "launch.h"

struct cusolverDnContext {
    cudaStream_t stream;
};

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle)
{
    if (cudaFree(NULL))
        return CUSOLVER_STATUS_NOT_INITIALIZED;
    *handle = xcalloc(1, sizeof **handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle)
{
    free(handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t workspace_count(cusolverDnHandle_t handle, const void *a, int rows,
                                        int columns, int lda, int *count)
{
    (void)handle, (void)a;
    *count = 1;
    return rows >= 0 && columns >= 0 && lda >= rows ? CUSOLVER_STATUS_SUCCESS
                                                    : CUSOLVER_STATUS_INVALID_VALUE;
}

static cusolverStatus_t factor(cusolverDnHandle_t handle, const char *name, size_t element,
                               struct operands operands)
{
    switch (blas_launch(name, element, BLAS_THREADS, 1, &operands, handle->stream)) {
    case CUBLAS_STATUS_SUCCESS:
        return CUSOLVER_STATUS_SUCCESS;
    case CUBLAS_STATUS_INVALID_VALUE:
        return CUSOLVER_STATUS_INVALID_VALUE;
    default:
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): REAL is a type. */
#define FACTORISATIONS(letter, REAL)                                                               \
    cusolverStatus_t cusolverDn##letter##potrf_bufferSize(                                         \
        cusolverDnHandle_t handle, cublasFillMode_t fill, int n, REAL *a, int lda, int *count)     \
    {                                                                                              \
        (void)fill;                                                                                \
        return workspace_count(handle, a, n, n, lda, count);                                       \
    }                                                                                              \
    cusolverStatus_t cusolverDn##letter##getrf_bufferSize(cusolverDnHandle_t handle, int m, int n, \
                                                          REAL *a, int lda, int *count)            \
    {                                                                                              \
        return workspace_count(handle, a, m, n, lda, count);                                       \
    }                                                                                              \
    cusolverStatus_t cusolverDn##letter##potrf(cusolverDnHandle_t handle, cublasFillMode_t fill,   \
                                               int n, REAL *a, int lda, REAL *workspace,           \
                                               int count, int *info)                               \
    {                                                                                              \
        (void)count;                                                                               \
        struct matrix lower = transposed_if(fill != CUBLAS_FILL_MODE_LOWER, matrix_of(a, lda, 0)); \
        return factor(                                                                             \
            handle, "potrf", sizeof(REAL),                                                         \
            (struct operands){.d = lower, .workspace = workspace, .info = info, .n = n});          \
    }                                                                                              \
    cusolverStatus_t cusolverDn##letter##getrf(cusolverDnHandle_t handle, int m, int n, REAL *a,   \
                                               int lda, REAL *workspace, int *pivots, int *info)   \
    {                                                                                              \
        return factor(handle, "getrf", sizeof(REAL),                                               \
                      (struct operands){.d = matrix_of(a, lda, 0),                                 \
                                        .workspace = workspace,                                    \
                                        .pivots = pivots,                                          \
                                        .info = info,                                              \
                                        .m = m,                                                    \
                                        .n = n});                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FACTORISATIONS(S, float)
FACTORISATIONS(D, double)
