"""LSTMs over sequences that lie end to end, so that no step is spent on padding."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from replykit.layers.attention import owners_of, pad, take
from replykit.layers.steps import Cache
from replykit.layers.tracing import FIXED, TRACING

State = tuple[Tensor, Tensor]  # hidden and cell, each [directions, sequences, H]


class RaggedLSTM(nn.Module):
    def __init__(self, inputs: int, hidden: int, bidirectional: bool = False) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, bidirectional=bidirectional)
        self.directions = ("l0", "l0_reverse") if bidirectional else ("l0",)

    def forward(self, inputs: Tensor, lengths: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """[W, inputs] -> [W, directions * H], and each sequence's last state. No length may be 0."""
        if state and len(inputs) == len(lengths) and len(self.directions) == 1:  # one step of a search
            hidden, cell = self.step(inputs, (state[0][0], state[1][0]), self.steady(inputs[:, :0]))
            return hidden, (hidden[None], cell[None])
        if FIXED.get():  # a decoder is then taught its padding too
            outputs, state = self.lstm(inputs.unflatten(0, (len(lengths), -1)).transpose(0, 1), state)
            return outputs.transpose(0, 1).flatten(0, 1), state
        sizes, order = lengths.sort(descending=True, stable=True)
        steps = torch.arange(int(sizes[0]), device=lengths.device)[:, None]
        running = steps < sizes  # [steps, sequences]
        starts = (lengths.cumsum(0) - lengths)[order]
        positions = [(starts + steps)[running], (starts + sizes - 1 - steps)[running]][: len(self.directions)]
        if state is None:
            zeros = torch.zeros(len(self.directions), len(lengths), self.lstm.hidden_size, device=inputs.device)
            state = (zeros, zeros)
        state = (state[0].index_select(1, order), state[1].index_select(1, order))
        run = self.by_steps if inputs.is_cpu and (self.training or torch.is_autocast_enabled("cpu")) else self.by_torch
        outputs, (hidden, cell) = run(inputs, positions, running.sum(1).cpu(), state)
        back = _inverse(order)
        return outputs, (hidden.index_select(1, back), cell.index_select(1, back))

    def read(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs, and each sequence's last states side by side: zeros for an empty sequence."""
        if TRACING.get():
            return self.by_onnx(inputs)
        some, size = lengths > 0, len(self.directions) * self.lstm.hidden_size
        if not len(inputs):
            return inputs.new_zeros(0, size), inputs.new_zeros(len(lengths), size)
        outputs, (hidden, _) = self(inputs, lengths[some])
        return outputs, pad(hidden.transpose(0, 1).flatten(1), some)

    def by_torch(self, inputs: Tensor, positions: list[Tensor], counts: Tensor, state: State) -> tuple[Tensor, State]:
        packed, state = self.lstm(PackedSequence(inputs[positions[0]], counts), state)
        return packed.data[_inverse(positions[0])], state

    def by_padding(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """The outputs, with fixed shapes. Each direction has its own copy of a sequence, and meets the padding last."""
        count, longest = len(self.directions), len(inputs) // len(lengths)
        ends, places = lengths.cumsum(0), torch.arange(len(inputs), device=inputs.device)
        firsts = torch.cat([ends - lengths, ends - longest][:count])
        outputs = self.lstm(take(inputs, (firsts + places[:longest, None]).clamp_min(0)))[0]
        ways = torch.arange(count, device=inputs.device)
        copies = owners_of(inputs, lengths).clamp_max(len(lengths) - 1)[:, None] + ways * len(lengths)
        steps = (places[:, None] - firsts[copies]) % longest
        halves = outputs.reshape(-1, self.lstm.hidden_size)
        return take(halves, (steps * len(firsts) + copies) * count + ways).flatten(1)

    def outputs(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        return self.by_padding(inputs, lengths) if FIXED.get() else self.read(inputs, lengths)[0]

    def by_onnx(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """`read` of one sequence, as ONNX's own operator. The exporter would fix `nn.LSTM`'s length."""
        count, size = len(self.directions), self.lstm.hidden_size

        def gates(name: str) -> Tensor:
            order = torch.tensor([0, 3, 1, 2])
            return self._stacked(name).unflatten(1, (4, size)).index_select(1, order).flatten(1, 2)

        outputs, hidden, _ = torch.onnx.ops.symbolic_multi_out(
            "LSTM",
            [
                inputs[:, None],
                gates("weight_ih"),
                gates("weight_hh"),
                torch.cat([gates("bias_ih"), gates("bias_hh")], 1),
            ],
            {"hidden_size": size, "direction": ("forward", "bidirectional")[count - 1]},
            dtypes=[inputs.dtype] * 3,
            shapes=[(inputs.shape[0], count, 1, size), (count, 1, size), (count, 1, size)],
        )
        return outputs.flatten(1), hidden.reshape(1, -1)

    def by_steps(self, inputs: Tensor, positions: list[Tensor], counts: Tensor, state: State) -> tuple[Tensor, State]:
        """Both directions in one product a step. On a CPU, torch's own packed LSTM is much slower to train."""
        index = torch.stack(positions)  # [directions, W]
        packed = inputs.index_select(0, index.flatten()).unflatten(0, index.shape)
        bias = self._stacked("bias_ih") + self._stacked("bias_hh")
        driven = torch.baddbmm(bias[:, None], packed, self._stacked("weight_ih").mT)
        recurrent = self._stacked("weight_hh").mT
        hidden, cell = state
        outputs, finished = [], []
        for drive in driven.split(counts.tolist(), dim=1):
            count = drive.shape[1]
            if count < hidden.shape[1]:
                finished.append((hidden[:, count:], cell[:, count:]))
                hidden, cell = hidden[:, :count], cell[:, :count]
            hidden, cell = _gated(torch.baddbmm(drive, hidden, recurrent), cell)
            outputs.append(hidden)
        hiddens, cells = zip((hidden, cell), *reversed(finished), strict=True)
        unpacked = [rows.index_select(0, _inverse(at)) for rows, at in zip(torch.cat(outputs, 1), index, strict=True)]
        return torch.cat(unpacked, dim=1), (torch.cat(hiddens, dim=1), torch.cat(cells, dim=1))

    def steady(self, last: Tensor) -> Tensor:
        """What the biases, and the `last` of the inputs, add to the gates: for inputs that no step changes."""
        weight, _, *biases = self.lstm.all_weights[0]
        return functional.linear(last, weight[:, weight.shape[1] - last.shape[1] :], torch.add(*biases))

    def step(self, first: Tensor, state: State, steady: Tensor) -> State:
        """One step of each sequence, in one direction, from the `first` of its inputs. A state is [sequences, H]."""
        weight, recurrent, *_ = self.lstm.all_weights[0]
        driven = functional.linear(first, weight[:, : first.shape[1]]) + steady
        return _gated(driven + functional.linear(state[0], recurrent), state[1])

    def _stacked(self, name: str) -> Tensor:
        weights = [getattr(self.lstm, f"{name}_{direction}") for direction in self.directions]
        return torch.stack(weights) if len(weights) > 1 else weights[0][None]


class RecurrentDecoder(nn.Module):
    """An LSTM that starts from a summary of the chat."""

    def __init__(self, inputs: int, summary: int, hidden: int) -> None:
        super().__init__()
        self.bridge = nn.Sequential(nn.LayerNorm(summary), nn.Linear(summary, 2 * hidden))
        self.lstm = RaggedLSTM(inputs, hidden)

    def start(self, summary: Tensor) -> Cache:
        hidden, cell = self.bridge(summary).float().chunk(2, dim=-1)
        return {"hidden": hidden.tanh(), "cell": cell}

    def forward(self, inputs: Tensor, lengths: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        states, (hidden, cell) = self.lstm(inputs, lengths, (cache["hidden"][None], cache["cell"][None]))
        return states, {"hidden": hidden[0], "cell": cell[0]}


def _gated(gates: Tensor, cell: Tensor) -> State:
    enter, forget, update, leave = gates.chunk(4, dim=-1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * update.tanh()
    return leave.sigmoid() * cell.tanh(), cell


def _inverse(permutation: Tensor) -> Tensor:
    ranks = torch.arange(len(permutation), device=permutation.device)
    return torch.empty_like(permutation).scatter_(0, permutation, ranks)
