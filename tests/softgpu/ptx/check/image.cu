// Built into each kind of image that the driver loads.
__constant__ int primes[] = {2, 3, 5, 7};
__device__ const int *third = &primes[2];

extern "C" __global__ void test(long long *out)
{
    *out = *third * 100 + primes[threadIdx.x + 3];
}

struct pair {
    double first, second;
};

extern "C" __global__ void layout(char, pair, short)
{
}
