"""Make part of an ordinary torch model quantum, train it, and run it on a noisy simulator."""

import torch
from torch import nn

from qspeech_core import Noise
from qspeech_layers import convert, set_backend


class PitchDirection(nn.Module):
    def __init__(self):
        super().__init__()
        self.frames = nn.Conv1d(1, 16, 32, stride=32)
        self.memory = nn.GRU(16, 16, batch_first=True)
        self.classify = nn.Linear(16, 2)

    def forward(self, waveforms):
        _, state = self.memory(self.frames(waveforms[:, None]).abs().mT)
        return self.classify(state[0])


def chirps(count):
    """Tones that rise or fall, and which they do."""
    rising, time = torch.randint(2, (count,)), torch.linspace(0, 1, 256)
    phases = 200 * torch.where(rising[:, None] == 1, time, 1 - time) ** 2
    return (phases + 6.28 * torch.rand(count, 1)).sin(), rising


torch.manual_seed(0)
model = convert(PitchDirection(), include=nn.GRU, n_qubits=4, n_circuits=2)
optimiser = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(150):
    waveforms, labels = chirps(32)
    optimiser.zero_grad()
    nn.functional.cross_entropy(model(waveforms), labels).backward()
    optimiser.step()

waveforms, labels = chirps(200)
with torch.no_grad(), set_backend(model, "native", noise=Noise(depolarizing_2q=0.02), shots=1024):
    accuracy = (model(waveforms).argmax(1) == labels).float().mean()
print(f"Accuracy with simulated noise and shots: {accuracy:.0%}")
assert accuracy > 0.9
