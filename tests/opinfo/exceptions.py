"""Every way in which an OpInfo is treated differently from the rest, with the reason.

Names are those of the test ids, and may hold wildcards. A `Fails` entry whose check starts to pass fails the suite.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import torch


@dataclass(frozen=True)
class Entry:
    names: str
    reason: str
    dtypes: str = "*"
    checks: str = "*"

    def covers(self, name, dtype="*", check="*"):
        pairs = (name, self.names), (dtype, self.dtypes), (check, self.checks)
        return all(any(fnmatchcase(word, pattern) for pattern in patterns.split()) for word, patterns in pairs)


class NotRun(Entry):
    """It cannot run on the device at all. It is left out of the pass rates."""


class FallsBack(Entry):
    """It needs the CPU for one decomposition, and must give the right values. It is left out of the pass rates."""


class ComputesInDouble(Entry):
    """Whatever its inputs' dtype, so it may fall back on a device without float64."""


class Fails(Entry):
    """It is known to fail, and counts against the pass rates."""


class Unspecified(Entry):
    """The CPU's values are no reference for it, so only shapes and dtypes are compared."""


class NotRepeatable(Entry):
    """It may raise in deterministic mode, as it does on CUDA."""


class SeesLayout(Entry):
    """Its results depend on its inputs' strides."""


class ContiguousOut(Entry):
    """Its `out` must be contiguous."""


@dataclass(frozen=True)
class Narrowed(Entry):
    """Only part of it can be compared. `arguments` edits them in place, and `results` picks from those."""

    arguments: Callable = lambda args, kwargs: None
    results: Callable = lambda results: results


@dataclass(frozen=True)
class IllConditioned(Entry):
    """Its samples magnify rounding errors, so it gets this many tolerances."""

    tolerances: float = 1


@dataclass(frozen=True)
class RoughOnTheCpu(IllConditioned):
    """The CPU computes it in double with little more than float's precision."""

    tolerances: float = 1e5


def indices_on_the_host(args, _):
    args[1] = args[1].cpu() if isinstance(args[1], torch.Tensor) else args[1]


def without_dropout(args, kwargs):
    if "dropout_p" in kwargs:
        kwargs["dropout_p"] = 0.0
    elif len(args) > 10:
        args[10] = 0.0


def full_rank_driver(_, kwargs):
    kwargs["driver"] = "gels"


def off_the_poles(args, _):
    args[0] = args[0].clamp_min(1)


def stably(_, kwargs):
    kwargs["stable"] = True


def with_the_cpus_policy(_, kwargs):
    if kwargs["options"].acc_policy == "auto":
        kwargs["options"] = replace(kwargs["options"], acc_policy="accurate")


def in_one_dtype(results):
    return [result.to(results[0].dtype) for result in results]


def first(results):
    return results[0]


EXCEPTIONS = [
    NotRun("jiterator_*", "CUDA only"),
    NotRun("sparse.* to_sparse", "test_sparse.py runs the samples that are sparse"),
    FallsBack("linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh", "eigendecomposition"),
    FallsBack(
        "svd linalg.svd linalg.svdvals linalg.pinv linalg.pinv.* pinverse linalg.matrix_rank linalg.matrix_rank.* "
        "linalg.cond norm.nuc svd_lowrank pca_lowrank",
        "singular value decomposition",
    ),
    FallsBack(
        "linalg.norm linalg.norm.* linalg.matrix_norm",
        "the spectral and nuclear norms take singular values",
        dtypes="float32 float64 complex*",
    ),
    FallsBack("linalg.lstsq linalg.lstsq.*", "its gradient takes a pseudoinverse"),
    ComputesInDouble("float_power", "by definition"),
    ComputesInDouble("linalg.matrix_rank* linalg.pinv* pinverse", "PyTorch compares singular values with a double"),
    ComputesInDouble("renorm", "PyTorch's gradient casts to double on unknown devices", dtypes="float32 complex64"),
    ComputesInDouble("bincount", "weights that are not float give sums in double"),
    ComputesInDouble("logspace logspace.*", "float is too coarse to truncate", dtypes="*int*"),
    ComputesInDouble("double cdouble", "integers are converted on the CPU", dtypes="*int* bool"),
    Unspecified(
        "empty empty_like empty_permuted empty_strided new_empty new_empty_strided resize_ resize_as_",
        "uninitialised memory",
    ),
    Unspecified(
        "bernoulli cauchy exponential geometric log_normal multinomial normal normal.* rand_like randint randint_like "
        "randn randn_like uniform nn.functional.*dropout* nn.functional.rrelu svd_lowrank pca_lowrank",
        "random: tests/ops checks the distributions",
    ),
    Unspecified(
        "nn.functional.fractional_max_pool?d",
        "random windows: tests/ops/test_pooling.py gives both sides the same ones",
    ),
    Unspecified(
        "byte char short int long",
        "C++ leaves the conversion of NaN and infinity open",
        dtypes="*float*",
        checks="special_values",
    ),
    Unspecified(
        "polygamma.* special.polygamma.*",
        "trigamma is infinite at its poles, where the CPU gives large finite numbers",
        checks="special_values",
    ),
    Unspecified(
        "special.*chebyshev_polynomial_? special.laguerre_polynomial_l special.legendre_polynomial_p",
        "for NaN the CPU returns a variable that it never set",
        checks="special_values",
    ),
    Unspecified(
        "special.airy_ai special.bessel_[jy]? special.zeta",
        "for huge arguments the CPU loses the phase or overflows: tests/ops/test_special.py compares with mpmath",
        dtypes="int64",
        checks="special_values",
    ),
    Unspecified(
        "kthvalue mode msort topk",
        "which of equal elements is taken is open: tests/ops/test_sort.py checks our choice",
        dtypes="*float16",
        checks="*gradient repeatable",
    ),
    Fails(
        "nn.functional.avg_pool?d nn.functional.local_response_norm",
        "as on CUDA, averages of integers are refused",
        dtypes="int64",
        checks="forward relaid out repeatable",
    ),
    Fails(
        "nn.functional.interpolate.bi* nn.functional.upsample_bilinear _upsample_bilinear2d_aa",
        "as on CUDA, bytes are refused; in deterministic mode PyTorch's own code takes them, and rounds otherwise",
        dtypes="uint8",
        checks="forward relaid repeatable",
    ),
    Fails(
        "special.laguerre_polynomial_l special.legendre_polynomial_p",
        "degrees above 30000 are refused",
        dtypes="int64",
        checks="special_values",
    ),
    RoughOnTheCpu("nn.functional.hardsigmoid", "its 1/6 is a float", dtypes="float64", checks="*gradient repeatable"),
    RoughOnTheCpu(
        "polygamma.* special.polygamma.* special.airy_ai special.bessel_[jy]?",
        "its series are short: tests/ops/test_special.py compares with mpmath",
        dtypes="float64",
    ),
    NotRepeatable("put", "PyTorch's shared code refuses"),
    NotRepeatable("index_reduce.prod scatter_reduce.prod", "atomic products round in any order"),
    NotRepeatable("nn.functional.grid_sample grid_sampler_?d", "the input's gradient is summed with atomics"),
    SeesLayout("as_strided* resize_ resize_as_", "it reads the storage"),
    ContiguousOut("matmul nn.functional.linear", "with a vector, PyTorch's shared code reshapes `out` on every device"),
    Narrowed("tensor_split", "PyTorch takes its indices from the host", arguments=indices_on_the_host),
    Narrowed("linalg.lstsq linalg.lstsq.*", "as on CUDA, there is one driver", arguments=full_rank_driver),
    Narrowed(
        "nn.functional.scaled_dot_product_attention nn.functional.multi_head_attention_forward",
        "dropout is random: tests/ops/test_attention.py checks it",
        arguments=without_dropout,
    ),
    Narrowed(
        "native_batch_norm _native_batch_norm_legit",
        "in evaluation the saved statistics are empty on the CPU, and the running ones here, as on CUDA",
        results=first,
    ),
    Narrowed(
        "native_layer_norm _batch_norm_with_update",
        "as on CUDA, the saved statistics are float",
        dtypes="*float16",
        results=in_one_dtype,
    ),
    Narrowed(
        "polygamma.* special.polygamma.*",
        "trigamma is infinite at its poles, where the CPU gives large finite numbers",
        dtypes="int8 int16",
        arguments=off_the_poles,
    ),
    Narrowed("sort argsort", "ours is always stable, and the CPU's only on request", arguments=stably),
    Narrowed(
        "kthvalue mode topk",
        "which of equal elements is taken is open: tests/ops/test_sort.py checks our choice",
        dtypes="*float16 *int* bool",
        results=first,
    ),
    Narrowed(
        "nn.functional.linear_cross_entropy.chunked*",
        "PyTorch keeps float logits by default only on the CPU",
        dtypes="*float16",
        arguments=with_the_cpus_policy,
    ),
]


def find(kind, *case):
    return next((entry for entry in EXCEPTIONS if isinstance(entry, kind) and entry.covers(*case)), None)
