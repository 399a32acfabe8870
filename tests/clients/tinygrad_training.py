"""Trains a perceptron with tinygrad. After two steps, its JIT replays the rest as CUDA graphs."""

from tinygrad import Context, Tensor, TinyJit, nn

LAYERS, WIDTH, BATCH, STEPS = 8, 128, 32, 5


def train() -> list[float]:
    Tensor.manual_seed(1)
    layers = [nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS)]
    parameters = nn.state.get_parameters(layers)
    for parameter in parameters:
        parameter.realize()
    optimizer = nn.optim.SGD(parameters, lr=1e-2, momentum=0.9)
    inputs = Tensor.rand(BATCH, WIDTH).realize()

    @TinyJit
    def step() -> Tensor:
        x = inputs
        for layer in layers:
            x = layer(x).tanh().contiguous()
        loss = (x - inputs.flip(1)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        return loss.realize(*optimizer.schedule_step())

    with Context(TRAINING=1):
        return [step().item() for _ in range(STEPS)]


if __name__ == "__main__":
    losses = train()
    print(*losses, sep="\n")
    assert losses[-1] < losses[0]
