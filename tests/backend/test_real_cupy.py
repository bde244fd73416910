"""All that the real CuPy can confirm without a card: its names, and the CUDA that it generates."""

import contextlib
import inspect
import operator
import re
import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import nanonet as nn
from nanonet.backend import InPlace, Team, fusion
from nanonet.training.step import Stepper
from tests import stand_in

pytestmark = pytest.mark.needs("cupy")

# Each module's own functions that `@formula` has wrapped.
FORMULAS = {
    name: function
    for module in list(sys.modules.values())
    if module.__name__.startswith("nanonet.")
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__code__.co_qualname == "formula.<locals>.run"
}
OPTIMIZERS = [
    nn.SGD(0.1),
    nn.SGD(0.1, momentum=0.9),
    nn.SGD(0.1, momentum=0.9, nesterov=True, weight_decay=1e-4),
    nn.RMSProp(),
    nn.Adam(beta2=0.9999),
    nn.Adam(weight_decay=0.1),
    nn.AdamW(),
]
C_TYPES = {"float32": "float", "float64": "double"}


@pytest.fixture
def real():
    import cupy

    fusion.kernel.cache_clear()
    return cupy


def hollow(cupy, shape, dtype):
    """A real CuPy array, with no memory behind it."""
    if cupy.is_available():
        pytest.skip("a card would try to run the kernel; use --gpu for that")
    nothing = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(0, 0, None, 0), 0)
    return cupy.ndarray(shape, dtype, nothing)


def traced(cupy, call):
    """The kernel that `call` makes. It gets as far as the launch."""
    made, fuse = [], cupy.fuse
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cupy, "fuse", lambda function: made.append(fuse(function)) or made[-1])
        with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
            call()
    (fused,) = made
    assert fused.new_fusion is None  # CuPy's second tracer would compile again for every shape
    ((kernel, _),) = fused._memo.values()
    return kernel


def types_in(kernel):
    return set(re.findall(r"\b(float16|half|float|double)\b", kernel.operation + kernel.preamble))


def compile_for_h100(cupy, kernel):
    """The machine code of the kernel's body. CuPy's public routes to that need a card."""
    values = kernel.in_params + kernel.out_params
    parameters = ", ".join(f"{each.ctype}* {each.name}_" for each in values)
    loads = "".join(
        f"{'const' * each.is_const} {each.ctype}& {each.name} = {each.name}_[threadIdx.x];"
        for each in values
    )
    source = f"""#include <cupy/carray.cuh>
        {kernel.preamble}
        extern "C" __global__ void body({parameters}) {{ {loads}\n{kernel.operation}; }}"""
    core = cupy._core.core
    options = core.assemble_cupy_compiler_options(())
    options = core.add_cupy_include_dirs(core.add_runtime_include_dirs(options))
    options += ("-arch=sm_90", "-ftz=true", "--device-as-default-execution-space")
    return cupy.cuda.compiler._NVRTCProgram(source, method="cubin").compile(options)[0]


def test_the_formulas_are_found():
    assert {"relu", "error_below", "add"} <= FORMULAS.keys()


@pytest.mark.parametrize("dtype", C_TYPES)
@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_is_one_kernel_in_the_arrays_type(name, dtype, real):
    _, *others = inspect.signature(FORMULAS[name]).parameters
    arrays = [hollow(real, (2, 4, 4, 3), dtype), *(hollow(real, (3,), dtype) for _ in others)]
    kernel = traced(real, lambda: FORMULAS[name](*arrays))
    assert types_in(kernel) == {C_TYPES[dtype]}
    assert [each.dtype for each in kernel.out_params] == [dtype]
    assert all(each.is_const for each in kernel.in_params)
    assert compile_for_h100(real, kernel).startswith(b"\x7fELF")


@pytest.mark.parametrize("dtype", C_TYPES)
@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
def test_an_update_is_one_kernel_that_writes_in_place(optimizer, dtype, real):
    gradient, *vectors = (hollow(real, (5,), dtype) for _ in range(2 + len(optimizer.state)))

    def rule(gradient, theta, *state):
        return optimizer.update(theta, gradient, 0.1, 3, *state)

    kernel = traced(real, InPlace(rule, [gradient, *vectors]))
    assert types_in(kernel) == {C_TYPES[dtype]}
    written = [i for i, each in enumerate(kernel.in_params) if not each.is_const]
    assert written == list(range(1, 1 + len(vectors)))
    assert compile_for_h100(real, kernel).startswith(b"\x7fELF")


def test_these_checks_can_fail(real):
    def decay(x, beta):
        return x * (1 - beta)  # for a Python β, CuPy picks a type: float16 in 14.2, double in 14.3

    x = hollow(real, (5,), "float32")
    assert types_in(traced(real, lambda: real.fuse(decay)(x, 0.9999))) > {"float"}
    broken = SimpleNamespace(in_params=(), out_params=(), preamble="", operation="unknown()")
    with pytest.raises(real.cuda.compiler.CompileException, match="unknown"):
        compile_for_h100(real, broken)


def names(namespace, path=()):
    for name, value in vars(namespace).items():
        if isinstance(value, SimpleNamespace | ModuleType):
            yield from names(value, (*path, name))
        elif not name.startswith("_"):
            yield ".".join((*path, name))


def keywords(function):
    """Compiled functions have a signature only in the first line of their docstring."""
    if inspect.isfunction(function):
        named = set(inspect.signature(function).parameters)
        return named | set(re.findall(r"(\w+)\(", function.__doc__)) if "kwargs" in named else named
    return set(re.findall(r"\w+", function.__doc__.splitlines()[0]))


def test_the_stand_in_has_no_name_that_cupy_lacks(real):
    own = {
        "_data",
        "_wait",
        "__module__",
        "__slots__",
        "__weakref__",
        "__imatmul__",
    }  # @= falls back on @
    attributes = [f"ndarray.{name}" for name in vars(stand_in.ndarray).keys() - own]
    for name in (*names(stand_in.cupy), *attributes):
        operator.attrgetter(name)(real)
    for name in stand_in.UFUNCS.split():
        assert getattr(real, name).nin == getattr(np, name).nin
    assert issubclass(real.cuda.memory.OutOfMemoryError, MemoryError)


def test_the_stand_in_takes_no_keyword_that_cupy_lacks(real):
    allowed = {name: options for name, (_, options) in stand_in.FUNCTIONS.items()}
    allowed |= {f"ndarray.{name}": options for name, options in stand_in.METHODS.items()}
    allowed |= {name: stand_in.METHODS[name] for name in stand_in.ALSO_FUNCTIONS.split()}
    allowed |= dict.fromkeys(["fft.rfft2", "fft.irfft2"], stand_in.FFT_KEYWORDS)
    allowed |= {"lib.stride_tricks.as_strided": "shape strides", "asarray": "dtype"}
    for name, options in allowed.items():
        function = operator.attrgetter(name)(real)
        assert set(options.split()) <= keywords(function), name


def test_without_a_driver_the_real_cupy_gives_the_advice(real):
    if real.is_available():
        pytest.skip("this machine has a GPU")
    with pytest.raises(RuntimeError, match=r"no NVIDIA driver|finds no card"):
        nn.Model([nn.Dense(1)], nn.Quadratic(), device="gpu")


def test_on_a_card_a_step_never_waits(real):
    if not stand_in.real:
        pytest.skip("needs --gpu")
    import cupyx

    layers = [nn.Dropout(0.1), *nn.architectures.pyramidnet(8, 6)]
    state = nn.Model(layers, nn.CrossEntropy(), input_shape=(8, 8, 3), device="gpu").state
    x, y = real.ones((4, 8, 8, 3), "float32"), real.eye(4, 10, dtype="float32")
    with Team(1) as team:
        stepper = Stepper(state, team)
        stepper.use(optimizer := nn.Adam())
        with cupyx.allow_synchronize(False):
            stepper.differentiate(x, y, None)
            stepper.descend(None)
    assert state.memory(optimizer).steps == 1
