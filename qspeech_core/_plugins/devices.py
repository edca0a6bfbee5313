"""From whatever a user gives as `qpu=` to a `Device`."""

from os import PathLike
from typing import Any

from .._errors import BackendError
from .._lowering.device import Device
from .hooks import DEVICE_TYPES, DEVICES


def is_calibration_file(qpu: object) -> bool:
    return isinstance(qpu, PathLike) or (isinstance(qpu, str) and qpu.lower().endswith(".json"))


def is_calibration(qpu: object) -> bool:
    """Whether it is a `Calibration` or its file, which say all that there is to their device."""
    if qpu is None or isinstance(qpu, str | PathLike):
        return is_calibration_file(qpu)
    from .._lowering.calibration import Calibration

    return isinstance(qpu, Calibration)


def get_device(qpu: Any) -> Device:
    """The device for a name, a `Calibration`, its JSON file, a vendor's object or a `Device`."""
    if isinstance(qpu, Device):
        return qpu
    if is_calibration_file(qpu):
        from .._lowering.calibration import Calibration

        return get_device(Calibration.load(qpu))
    if isinstance(qpu, str):
        return DEVICES.lookup(qpu)(qpu)
    known = DEVICE_TYPES.names()
    for kind in type(qpu).__mro__:
        if (name := f"{kind.__module__.partition('.')[0]}.{kind.__name__}") in known:
            return DEVICE_TYPES.lookup(name)(qpu)
    raise BackendError(
        f"qpu must be a device's name, a calibration's JSON file, a Device or one of "
        f"{', '.join(known)}; got {type(qpu).__name__}"
    )
