"""The core's hooks: backends, devices, templates and importers."""

from collections.abc import Mapping

from .._templates import families
from .._templates.feature_maps import joined
from .._templates.template import Template
from .registry import Extension, Factory, hookimpl, hookspec

BACKENDS = Extension("qspeech_backends", "backend")
DEVICES = Extension("qspeech_devices", "device")
DEVICE_TYPES = Extension("qspeech_device_types", "kind of device")
TEMPLATES = Extension("qspeech_templates", "template")
IMPORTERS = Extension("qspeech_importers", "importer")


class Hooks:
    """What a plugin may implement. Each returns factories that import their SDK when called."""

    @hookspec
    def qspeech_backends(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Names and `factory(**options) -> Backend`; usually the class itself."""

    @hookspec
    def qspeech_devices(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Names or patterns such as "fake_*", and `factory(name) -> Device`."""

    @hookspec
    def qspeech_device_types(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Classes such as "qiskit.BackendV2", and `factory(object) -> Device` for their objects."""

    @hookspec
    def qspeech_templates(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Names and `factory(n_qubits, depth) -> Template`."""

    @hookspec
    def qspeech_importers(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Top-level packages, and `importer(source, **options) -> Imported` for their objects."""


@hookimpl
def qspeech_templates() -> Mapping[str, Factory]:
    return families.BUILT_IN


def register_backend(name: str, factory: Factory) -> None:
    """Add a backend to this process, as an installed plugin would."""
    BACKENDS.register(name, factory)


def register_device(name: str, factory: Factory) -> None:
    """Add a calibrated device to this process, as an installed plugin would."""
    DEVICES.register(name, factory)


def register_template(name: str, factory: Factory) -> None:
    """Add a template to this process, as an installed plugin would."""
    TEMPLATES.register(name, factory)


def get_template(name: str, n_qubits: int = 4, depth: int = 1) -> Template:
    """The named template at this size.

    "first+second" is the encoding of the first at depth 1, then the layers of the second.
    """
    n_qubits, depth = families.checked_size(n_qubits, depth)
    first, plus, second = str(name).partition("+")
    if plus and name not in TEMPLATES.names():
        encoder = get_template(first.strip(), n_qubits)
        return joined(encoder, get_template(second.strip(), n_qubits, depth))
    return TEMPLATES.lookup(name)(n_qubits, depth)
