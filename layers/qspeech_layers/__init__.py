"""Quantum twins of `torch.nn` layers. None of them knows which backend runs it."""

from ._adapters import add_adapters, load_adapters, save_adapters
from ._adopt import adopt
from ._adopted import AdoptedLayer
from ._attention import BlockAttention, QAttention, QSelfAttention
from ._bank import CircuitBank
from ._block import LowQubitVQC, QuantumHead
from ._cells import QGRUCell, QLSTMCell
from ._controls import apply_control
from ._conv import QConv1d, QConv2d
from ._convert import convert
from ._kernel import QuantumKernel
from ._options import QuantumOptions, with_one_backend
from ._quanv import Quanv1d, Quanv2d
from ._recurrent import QGRU, QLSTM
from ._vqc import VQC, CircuitModule, set_backend

__all__ = [
    "QGRU",
    "QLSTM",
    "VQC",
    "AdoptedLayer",
    "BlockAttention",
    "CircuitBank",
    "CircuitModule",
    "LowQubitVQC",
    "QAttention",
    "QConv1d",
    "QConv2d",
    "QGRUCell",
    "QLSTMCell",
    "QSelfAttention",
    "QuantumHead",
    "QuantumKernel",
    "QuantumOptions",
    "Quanv1d",
    "Quanv2d",
    "add_adapters",
    "adopt",
    "apply_control",
    "convert",
    "load_adapters",
    "save_adapters",
    "set_backend",
    "with_one_backend",
]
