// The quantum Fourier transform, gate by gate, on a state vector held in blocks.
//
// The input is the chirp exp(-i pi j^2 / N), whose transform is known: exp(i pi (k^2 / N - 1/4)).
#include "common.h"

// The amplitude of size 1 / sqrt(TOTAL) and angle pi HALF_TURNS.
static __device__ double2 amplitude(double half_turns, size_t total)
{
    double size = rsqrt((double)total);
    return {size * cospi(half_turns), size * sinpi(half_turns)};
}

// J^2 / TOTAL less whole turns. TOTAL is a power of two, so overflow loses nothing.
static __device__ double chirp(size_t j, size_t total)
{
    return (double)(j * j & (2 * total - 1)) / (double)total;
}

static __global__ void prepare(double2 *block, size_t count, size_t first, size_t total)
{
    FOR_EACH (i, count)
        block[i] = amplitude(-chirp(first + i, total), total);
}

// ZEROS and ONES are where the amplitudes start whose index has BIT clear and set.
static __global__ void hadamard(double2 *zeros, double2 *ones, size_t pairs, size_t bit)
{
    FOR_EACH (pair, pairs) {
        size_t i = pair + (pair & -bit);
        double2 a = zeros[i], b = ones[i];
        zeros[i] = {(a.x + b.x) * M_SQRT1_2, (a.y + b.y) * M_SQRT1_2};
        ones[i] = {(a.x - b.x) * M_SQRT1_2, (a.y - b.y) * M_SQRT1_2};
    }
}

static __global__ void controlled_phase(double2 *block, size_t count, size_t bits, double2 turn)
{
    FOR_EACH (i, count)
        if ((i & bits) == bits) {
            double2 a = block[i];
            block[i] = {a.x * turn.x - a.y * turn.y, a.x * turn.y + a.y * turn.x};
        }
}

// The circuit has no swaps, so it leaves the qubits in reverse order.
static __global__ void count_wrong(const double2 *block, size_t count, size_t first, int qubits,
                                   unsigned long long *wrong)
{
    size_t total = (size_t)1 << qubits;
    FOR_EACH (i, count) {
        double2 wanted =
            amplitude(chirp(__brevll(first + i) >> (64 - qubits), total) - 0.25, total);
        if (!(hypot(block[i].x - wanted.x, block[i].y - wanted.y) < 1e-10 * rsqrt((double)total)))
            atomicAdd(wrong, 1ULL);
    }
}

struct State {
    int qubits, block_qubits;
    size_t count = (size_t)1 << block_qubits; // amplitudes in a block
    std::vector<double2 *> blocks = {};
    unsigned long long *wrong = allocate<unsigned long long>(1);
    Run run = {};

    void prepare_block(size_t b)
    {
        launch(prepare, count, 0, blocks[b], count, b * count, (size_t)1 << qubits);
    }

    // A gate on a qubit that numbers the blocks is applied once to each pair, from its first.
    void apply_hadamard(size_t b, int target)
    {
        size_t bit = (size_t)1 << target, partner = b | bit / count;
        if (target < block_qubits)
            launch(hadamard, count / 2, 0, blocks[b], blocks[b] + bit, count / 2, bit);
        else if (partner != b)
            launch(hadamard, count, 0, blocks[b], blocks[partner], count, count);
    }

    void apply_rotation(size_t b, int target, int control)
    {
        size_t bits = (size_t)1 << target | (size_t)1 << control;
        double angle = ldexp(M_PI, control - target);
        if ((b & bits / count) == bits / count)
            launch(controlled_phase, count, 0, blocks[b], count, bits % count,
                   double2{cos(angle), sin(angle)});
    }

    // The rotations of TARGET, one controlled by each lower qubit.
    void apply_rotations(size_t b, int target)
    {
        for (int control = target - 1; control >= 0; control--)
            apply_rotation(b, target, control);
    }

    void check_block(size_t b)
    {
        launch(count_wrong, count, 0, blocks[b], count, b * count, qubits, wrong);
        run.add(blocks[b], count, b);
    }

    // As simulators usually do, takes the whole state through each gate before the next.
    void sweep()
    {
        for (size_t b = 0; b < blocks.size(); b++)
            prepare_block(b);
        for (int target = qubits - 1; target >= 0; target--) {
            for (size_t b = 0; b < blocks.size(); b++)
                apply_hadamard(b, target);
            for (int control = target - 1; control >= 0; control--)
                for (size_t b = 0; b < blocks.size(); b++)
                    apply_rotation(b, target, control);
        }
        for (size_t b = 0; b < blocks.size(); b++)
            check_block(b);
    }

    // Applies the gates of TARGET and all lower qubits to the blocks, from FIRST, that they mix.
    // Once a qubit is done, the halves in which it is 0 and 1 never meet again.
    void recurse(size_t first, int target)
    {
        if (target < block_qubits) {
            for (; target >= 0; target--) {
                apply_hadamard(first, target);
                apply_rotations(first, target);
            }
            return check_block(first);
        }
        size_t half = (size_t)1 << (target - block_qubits);
        for (size_t b = first; b < first + half; b++) {
            if (target == qubits - 1) {
                prepare_block(b);
                prepare_block(b + half);
            }
            apply_hadamard(b, target);
            apply_rotations(b + half, target);
        }
        recurse(first, target - 1);
        recurse(first + half, target - 1);
    }
};

int main(int argc, char **argv)
{
    const bool swept = argc == 4 && strcmp(argv[3], "swept") == 0;
    if (argc != 3 && !swept)
        misuse("qft QUBITS QUBITS-IN-A-BLOCK [swept]");
    const int qubits = number(argv[1], 2, 40);
    State state{qubits, number(argv[2], 1, swept ? qubits : qubits - 1)};
    while (state.blocks.size() * state.count < (size_t)1 << qubits)
        state.blocks.push_back(allocate<double2>(state.count));

    state.run.start();
    CHECK(cudaMemset(state.wrong, 0, sizeof *state.wrong));
    if (swept)
        state.sweep();
    else
        state.recurse(0, qubits - 1);
    unsigned long long wrong;
    CHECK(cudaMemcpy(&wrong, state.wrong, sizeof wrong, cudaMemcpyDeviceToHost));
    printf("%d qubits, %llu amplitudes wrong\n", qubits, wrong);
    return state.run.finish(wrong == 0);
}
