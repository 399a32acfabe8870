// Sorts, scans and merges many columns with Thrust, one after another, in several rounds.
#include <cstdio>
#include <vector>

#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

const unsigned columns = 24, rows = 16384, rounds = 2;

struct scramble {
    __device__ unsigned operator()(unsigned x) const
    {
        x = (x ^ x >> 15) * 2246822519U;
        return x ^ x >> 13;
    }
};

struct blend {
    __device__ unsigned operator()(unsigned own, unsigned neighbour) const
    {
        return scramble()(own + 3 * neighbour);
    }
};

struct is_odd {
    __device__ bool operator()(unsigned x) const
    {
        return x & 1;
    }
};

int main()
{
    std::vector<thrust::device_vector<unsigned>> table(columns);
    for (unsigned c = 0; c < columns; c++) {
        table[c].resize(rows);
        thrust::counting_iterator<unsigned> first(c * rows);
        thrust::transform(first, first + rows, table[c].begin(), scramble());
    }
    for (unsigned round = 0; round < rounds; round++) {
        unsigned long long total = 0;
        for (unsigned c = 0; c < columns; c++) {
            auto &column = table[c], &neighbour = table[(c + 1) % columns];
            thrust::transform(column.begin(), column.end(), neighbour.begin(), column.begin(),
                              blend());
            thrust::sort(column.begin(), column.end());
            if (!thrust::is_sorted(column.begin(), column.end())) {
                fprintf(stderr, "column %u is not sorted\n", c);
                return 1;
            }
            thrust::inclusive_scan(column.begin(), column.end(), column.begin());
            total += thrust::count_if(column.begin(), column.end(), is_odd());
            total += thrust::reduce(column.begin(), column.end(), 0ULL);
        }
        printf("round %u: %llu\n", round, total);
    }
}
