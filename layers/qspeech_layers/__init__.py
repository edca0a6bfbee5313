"""Quantum twins of `torch.nn` layers. None of them knows which backend runs it."""

from ._attention import BlockAttention, QAttention, QSelfAttention
from ._bank import CircuitBank
from ._block import LowQubitVQC, QuantumHead
from ._cells import QGRUCell, QLSTMCell
from ._controls import apply_control
from ._conv import QConv1d, QConv2d
from ._convert import convert
from ._options import QuantumOptions, with_one_backend
from ._recurrent import QGRU, QLSTM
from ._vqc import VQC, set_backend

__all__ = [
    "QGRU",
    "QLSTM",
    "VQC",
    "BlockAttention",
    "CircuitBank",
    "LowQubitVQC",
    "QAttention",
    "QConv1d",
    "QConv2d",
    "QGRUCell",
    "QLSTMCell",
    "QSelfAttention",
    "QuantumHead",
    "QuantumOptions",
    "apply_control",
    "convert",
    "set_backend",
    "with_one_backend",
]
