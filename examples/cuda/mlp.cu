// Trains a multi-layer perceptron to reproduce its input, by gradient descent on one batch.
// A sample is a column. The answer is right if the loss falls at every iteration.
#include <cublas_v2.h>
#include <utility>

#include "common.h"

static const float zero = 0, one = 1;

static __global__ void fill(float *values, size_t count, size_t seed, float range)
{
    FOR_EACH (i, count)
        values[i] = range * (float)noise(seed << 40 | i);
}

static __global__ void activate(float *values, size_t count)
{
    FOR_EACH (i, count)
        values[i] = tanhf(values[i]);
}

static __global__ void activate_backward(float *gradient, const float *output, size_t count)
{
    FOR_EACH (i, count)
        gradient[i] *= 1 - output[i] * output[i];
}

static __global__ void subtract(float *error, const float *output, const float *target,
                                size_t count)
{
    FOR_EACH (i, count)
        error[i] = output[i] - target[i];
}

struct Network {
    int layers, width, batch;
    size_t weight_count = (size_t)width * width, value_count = (size_t)width * batch;
    std::vector<float *> weights = {};
    std::vector<float *> values = {allocate<float>(value_count)}; // the input, then each layer's
    float *gradient = allocate<float>(value_count), *spare = allocate<float>(value_count);
    cublasHandle_t blas = nullptr;

    // Returns the loss, and leaves the error in GRADIENT.
    float forward()
    {
        for (int l = 0; l < layers; l++) {
            CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, width, batch, width, &one, weights[l],
                              width, values[l], width, &zero, values[l + 1], width));
            launch(activate, value_count, 0, values[l + 1], value_count);
        }
        launch(subtract, value_count, 0, gradient, values[layers], values[0], value_count);
        float norm;
        CHECK(cublasSnrm2(blas, (int)value_count, gradient, 1, &norm));
        return norm * norm / (float)value_count;
    }

    void backward()
    {
        // The loss curves more sharply with depth, and with few samples for the width.
        const float step = -1.0f / (float)layers / (float)(batch + width);
        for (int l = layers - 1; l >= 0; l--) {
            launch(activate_backward, value_count, 0, gradient, values[l + 1], value_count);
            if (l > 0)
                CHECK(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, width, batch, width, &one,
                                  weights[l], width, gradient, width, &zero, spare, width));
            CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, width, width, batch, &step, gradient,
                              width, values[l], width, &one, weights[l], width));
            std::swap(gradient, spare);
        }
    }
};

int main(int argc, char **argv)
{
    if (argc != 5)
        misuse("mlp LAYERS WIDTH BATCH ITERATIONS");
    const int iterations = number(argv[4], 2, 1000000);
    Network net{number(argv[1], 1, 1000), number(argv[2], 1, 16384), number(argv[3], 1, 65536)};
    CHECK(cublasCreate(&net.blas));
    for (int l = 0; l < net.layers; l++) {
        net.weights.push_back(allocate<float>(net.weight_count));
        net.values.push_back(allocate<float>(net.value_count));
    }

    Run run;
    run.start();
    launch(fill, net.value_count, 0, net.values[0], net.value_count, 0, 1.0f);
    for (int l = 0; l < net.layers; l++)
        launch(fill, net.weight_count, 0, net.weights[l], net.weight_count, l + 1,
               sqrtf(12.0f / (float)net.width));
    bool falling = true;
    float previous = INFINITY;
    for (int iteration = 0; iteration < iterations; iteration++) {
        float loss = net.forward();
        printf("iteration %d: loss %.9g\n", iteration, loss);
        falling = falling && loss < previous;
        previous = loss;
        net.backward();
    }
    for (int l = 0; l < net.layers; l++)
        run.add(net.weights[l], net.weight_count, l);
    return run.finish(falling);
}
