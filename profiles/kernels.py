"""Compiled loops for the few products and selections that every list needs.

They cost microseconds for one listener, where the same call through scipy costs a hundred. Rows
may name columns that a fitted matrix has never seen: those are passed over.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.cpython.unsafe import numbers
from numba.experimental import structref
from numba.extending import intrinsic

from profiles.matrices import Array, Matrix, Rows

CELLS_PER_BLOCK = 4_000_000
VECTOR_WIDTH = 32
"""Values that `topk` tests in one step."""
RANK_COUNTING_LIMIT = 640
"""Up to this many values, counting how many are ahead of each is quicker than sorting."""
LINE = 16
"""Values of four bytes in a line of the processor's cache."""
MOST_FEATURES = 1_000
"""A longer row is `thinned` to this many."""
_LOWEST = np.finfo(np.float32).min
_intrinsic: Any = intrinsic  # its types count an argument that callers do not give
_trailing_zeros: Any = numbers.trailing_zeros

_sources: dict[str, frozenset[str]] = {}
"""For each module that has loops: hashes of its source, and of those whose loops it could call."""


def _compiler(nogil: bool = True, **options: Any) -> Any:
    """numba keeps a loop while its own file is the same, with old copies of all that it calls."""
    options["no_cfunc_wrapper"] = True

    def decorate(function: Any) -> Any:
        if (module := function.__module__) not in _sources:
            names = (
                getattr(value, "__module__", None) or getattr(value, "__name__", None)
                for value in function.__globals__.values()
            )
            own = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()
            _sources[module] = frozenset([own]).union(*(_sources.get(str(n), ()) for n in names))
        loop: Any = njit(cache=True, nogil=nogil, **options)(function)
        with suppress(AttributeError):  # under NUMBA_DISABLE_JIT
            loop._cache._cache_file._source_stamp = _sources[module]
        return loop

    return decorate


compiled = _compiler()
vectorised = _compiler(error_model="numpy", fastmath={"reassoc", "contract"})
"""For sums whose order does not matter."""
brief = _compiler(nogil=False)
"""For microseconds of work, which are less than it costs to give up the interpreter's lock."""
inlined = _compiler(inline="always")
"""For a few lines on arrays in a loop, where a call would count references to each."""
CsrArrays = tuple[Array, Array, Array]


class Struct(structref.StructRefProxy):
    """Annotated fields that compiled code reads and sets by name. Python can only make one.

    It is handed over as one pointer, however many arrays it holds.
    """

    _kind: Any
    _make: Any

    def __init_subclass__(cls) -> None:
        def plain(_: Any, fields: Any) -> Any:
            return tuple((name, types.unliteral(kind)) for name, kind in fields)

        # The cache finds the type again by this name.
        named = {"__module__": cls.__module__, "__qualname__": f"{cls.__name__}._kind"}
        kind = type(cls.__name__, (types.StructRef,), named | {"preprocess_fields": plain})
        cls._kind = structref.register(kind)
        structref.define_proxy(cls, kind, list(cls.__annotations__))

        def make(fields: Any) -> Any:
            return cls(*fields)

        make.__qualname__ = "_".join([cls.__name__, *(name[0] for name in cls.__annotations__)])
        cls._make = staticmethod(compiled(make))

    def __new__(cls, **fields: Any) -> Self:
        made: Self = cls._make(tuple(fields[name] for name in cls.__annotations__))
        return made


def frozen(array: Array, dtype: type) -> Array:
    """A read-only view, as a mapped file gives. Each other kind of array is compiled for anew."""
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@_intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, number = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(function, [pointer, number(0), number(3), number(1)])  # to read, keep, data

    return types.void(types.int64), emit


@compiled
def fetch_rows(matrix: CsrArrays, rows: Array) -> None:
    """Has the rows brought from memory side by side. Waiting for each is most of its cost."""
    starts, columns, values = matrix
    first_column, first_value = np.int64(columns.ctypes.data), np.int64(values.ctypes.data)
    for row in rows:
        if row + 1 < len(starts):
            for entry in range(np.int64(starts[row]), np.int64(starts[row + 1]), LINE):
                _prefetch(first_column + 4 * entry)
                _prefetch(first_value + 4 * entry)


def csr_arrays(matrix: Matrix | Rows) -> CsrArrays:
    return matrix.indptr, matrix.indices, matrix.data


def csr_matmul(rows: Matrix | Rows, right: Matrix | Array, width: int = 0) -> Array:
    """`rows @ right` as a dense array, padded with zeros to `width` columns."""
    out = np.zeros((len(rows.indptr) - 1, max(width, right.shape[1])), dtype=np.float32)
    return add_csr_matmul(out, rows, right)


def add_csr_matmul(out: Array, rows: Matrix | Rows, right: Matrix | Array) -> Array:
    if isinstance(right, np.ndarray):
        _csr_dense_matmul(rows.indptr, rows.indices, rows.data, right, out)
    else:
        _csr_matmul(
            rows.indptr, rows.indices, rows.data, right.indptr, right.indices, right.data, out
        )
    return out


def dense_csr_matmul(weights: Array, right: Matrix, width: int = 0) -> Array:
    """`weights @ right` for dense weights, reading only the rows of `right` that are needed."""
    return csr_matmul(nonzeros(weights), right, width)


def nonzeros(dense: Array) -> Rows:
    return Rows(*_nonzeros(dense))


def sampled_matmul(
    weights: Array, profiles: Matrix | Array, rows: Array, columns: Array, out: Array
) -> None:
    """Fills `out` with `weights @ profiles.T` at the given rows and columns only."""
    if isinstance(profiles, np.ndarray):
        _sampled_dense_matmul(weights, profiles, rows, columns, out)
    else:
        _sampled_matmul(
            weights, profiles.indptr, profiles.indices, profiles.data, rows, columns, out
        )


def matmul_transposed(weights: Array, profiles: Matrix) -> Array:
    """`weights @ profiles.T`, for dense weights that may be wider than the profiles."""
    return np.ascontiguousarray((profiles @ weights[:, : profiles.shape[1]].T).T)


def min_sum(rows: Matrix, right: Matrix) -> Array:
    """Like `csr_matmul`, with the lesser of two weights in place of their product."""
    out = np.zeros((rows.shape[0], right.shape[1]), dtype=np.float32)
    _min_sum(csr_arrays(rows), csr_arrays(right), out)
    return out


def sum_duplicates(rows: Rows) -> Rows:
    """With each row's entries in one column added up, in the place of the first."""
    return Rows(*_sum_duplicates(*rows))


def thinned(rows: Rows) -> Rows:
    """Long rows with only their strongest entries, raised to weigh as much as all did."""
    if len(rows.data) <= MOST_FEATURES or np.diff(rows.indptr).max() <= MOST_FEATURES:
        return rows
    starts, kept = _prune_rows(rows.indptr.astype(np.int64), rows.data, MOST_FEATURES)
    weights = rows.data[kept]
    raised = row_sums(rows.indptr, np.abs(rows.data)) / (row_sums(starts, np.abs(weights)) + 1e-30)
    weights *= raised.repeat(np.diff(starts))
    return Rows(starts, rows.indices[kept], weights)


@vectorised
def row_sums(starts: Array, weights: Array) -> Array:
    sums = np.empty(len(starts) - 1)
    for row in range(len(sums)):
        own, total = weights[starts[row] : starts[row + 1]], 0.0
        for entry in range(len(own)):
            total += own[entry]
        sums[row] = total
    return sums


@vectorised
def dot(left: Array, right: Array) -> np.float32:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


def unit_rows(rows: Rows) -> Rows:
    """With each row of length 1."""
    return Rows(rows.indptr, rows.indices, _unit_rows(rows.indptr, rows.data))


@compiled
def _csr_matmul(
    starts: Array,
    keys: Array,
    weights: Array,
    right_starts: Array,
    columns: Array,
    values: Array,
    out: Array,
) -> None:
    if len(starts) == 2 and len(keys) <= MOST_FEATURES:
        fetch_rows((right_starts, columns, values), keys)
    for row in range(len(starts) - 1):
        total = out[row]
        for entry in range(starts[row], starts[row + 1]):
            key, weight = keys[entry], weights[entry]
            if key < len(right_starts) - 1 and weight != 0:
                for place in range(np.uint64(right_starts[key]), np.uint64(right_starts[key + 1])):
                    total[np.uint32(columns[place])] += weight * values[place]


@vectorised
def _csr_dense_matmul(starts: Array, keys: Array, weights: Array, right: Array, out: Array) -> None:
    for row in range(len(starts) - 1):
        total = out[row]
        for entry in range(starts[row], starts[row + 1]):
            if keys[entry] < len(right):
                weight, values = weights[entry], right[keys[entry]]
                for column in range(len(values)):
                    total[column] += weight * values[column]


@compiled
def _min_sum(rows: CsrArrays, right: CsrArrays, out: Array) -> None:
    starts, keys, weights = rows
    right_starts, columns, values = right
    for row in range(len(starts) - 1):
        total = out[row]
        for entry in range(starts[row], starts[row + 1]):
            key, weight = keys[entry], weights[entry]
            if key < len(right_starts) - 1:
                for place in range(np.uint64(right_starts[key]), np.uint64(right_starts[key + 1])):
                    total[np.uint32(columns[place])] += min(weight, values[place])


@compiled
def _nonzeros(dense: Array) -> CsrArrays:
    flat, count = dense.ravel(), 0
    for place in range(len(flat)):
        count += flat[place] != 0
    starts, size = np.zeros(len(dense) + 1, dtype=np.int32), np.uint64(0)
    columns, values = np.empty(count, np.int32), np.empty(count, np.float32)
    for row in range(len(dense)):
        own, first = dense[row], np.uint64(0)
        for _ in range(len(own) // VECTOR_WIDTH):
            filled = np.uint32(0)
            for lane in range(VECTOR_WIDTH):
                bit = np.uint32(1 << lane) if own[first + np.uint64(lane)] != 0 else np.uint32(0)
                filled = np.uint32(filled | bit)
            while filled:
                column = first + np.uint64(_trailing_zeros(filled))
                columns[size], values[size], size = column, own[column], size + np.uint64(1)
                filled = np.uint32(filled & (filled - np.uint32(1)))
            first += np.uint64(VECTOR_WIDTH)
        for rest in range(first, np.uint64(len(own))):
            if own[rest] != 0:
                columns[size], values[size], size = rest, own[rest], size + np.uint64(1)
        starts[row + 1] = size
    return starts, columns, values


@vectorised
def _sampled_matmul(
    weights: Array,
    starts: Array,
    keys: Array,
    values: Array,
    rows: Array,
    columns: Array,
    out: Array,
) -> None:
    for place in range(len(out)):
        own, column, total = weights[rows[place]], columns[place], np.float32(0)
        if 0 <= column < len(starts) - 1:
            for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                total += own[np.uint32(keys[entry])] * values[entry]
        out[place] = total


@vectorised
def _sampled_dense_matmul(
    weights: Array, profiles: Array, rows: Array, columns: Array, out: Array
) -> None:
    for place in range(len(out)):
        own, column, total = weights[rows[place]], columns[place], np.float32(0)
        if 0 <= column < len(profiles):
            profile = profiles[column]
            for key in range(len(profile)):
                total += own[key] * profile[key]
        out[place] = total


@compiled
def gather(scores: Array, rows: Array, columns: Array, out: Array) -> None:
    """Fills `out` from `scores`, whose only row may serve for all; 0 for a column it lacks."""
    for place in range(len(out)):
        row, column = rows[place] if len(scores) > 1 else 0, columns[place]
        out[place] = scores[row, column] if 0 <= column < scores.shape[1] else 0


@compiled
def _sum_duplicates(starts: Array, keys: Array, weights: Array) -> CsrArrays:
    new_starts, count = np.zeros(len(starts), dtype=np.int32), 0
    new_keys, sums = np.empty(len(keys), np.int32), np.empty(len(keys), np.float32)
    places = np.empty(keys.max() + 1 if len(keys) else 0, np.int32)  # only these keys' are read
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            places[keys[entry]] = -1
        for entry in range(starts[row], starts[row + 1]):
            key = keys[entry]
            if places[key] < 0:
                places[key], new_keys[count], sums[count] = count, key, 0
                count += 1
            sums[places[key]] += weights[entry]
        new_starts[row + 1] = count
    return new_starts, new_keys[:count], sums[:count]


@brief
def _unit_rows(starts: Array, weights: Array) -> Array:
    scaled = np.empty(len(weights), dtype=np.float32)
    for row in range(len(starts) - 1):
        squares = 1e-30
        for entry in range(starts[row], starts[row + 1]):
            squares += weights[entry] * weights[entry]
        for entry in range(starts[row], starts[row + 1]):
            scaled[entry] = weights[entry] / np.sqrt(squares)
    return scaled


@compiled
def _argsort_descending(values: Array) -> Array:
    """The places from the highest value down, the earlier first on a tie."""
    if len(values) > RANK_COUNTING_LIMIT:
        return np.argsort(-values, kind="mergesort")
    order = np.empty(len(values), dtype=np.int64)
    for place in range(len(values)):
        value, rank = values[place], np.int32(0)
        for other in range(len(values)):
            rival = values[other]
            ahead = (rival > value) | ((rival == value) & (np.int32(other) < np.int32(place)))
            rank = np.int32(rank + ahead)
        order[rank] = place
    return order


@compiled
def _threshold(values: Array, count: int) -> np.float32:
    """By bisection, a value that `count` of them reach and few more; else the lowest finite one."""
    low, high, finite = np.float32(np.inf), _LOWEST, 0
    for value in values:
        low, high = min(low, value if value >= _LOWEST else low), max(high, value)
        finite += value >= _LOWEST
    if finite <= count:
        return _LOWEST
    for _ in range(16):
        middle, reaching = np.float32(low / 2 + high / 2), np.int32(0)
        for place in range(len(values)):
            reaching = np.int32(reaching + (values[place] >= middle))
        low, high = (middle, high) if reaching >= count else (low, middle)
        if count <= reaching <= count + 4:
            break
    return low


@compiled
def _rough_threshold(values: Array, count: int) -> np.float32:
    """A value that at least `count` reach, judged by the winners of many lanes."""
    lanes = -(-4 * count // VECTOR_WIDTH) * VECTOR_WIDTH
    if len(values) < 2 * lanes:
        return _LOWEST
    winners = np.full(lanes, -np.inf, dtype=np.float32)
    for start in range(0, len(values) - lanes + 1, lanes):
        run = values[start : start + lanes]
        for lane in range(lanes):
            winners[lane] = run[lane] if run[lane] > winners[lane] else winners[lane]
    return _threshold(winners, count)


@compiled
def _at_least(values: Array, floor: np.float32, most_ties: int) -> tuple[Array, Array]:
    """The values from `floor` up, and their places. Late ones that only equal it are left out."""
    found, places = np.empty(len(values) + 1, np.float32), np.empty(len(values) + 1, np.int32)
    size, ties, least = 0, 0, floor
    for start in range(0, len(values), VECTOR_WIDTH):
        run, reaching = values[start : start + VECTOR_WIDTH], np.int32(0)
        if len(run) == VECTOR_WIDTH:
            for lane in range(VECTOR_WIDTH):
                reaching = np.int32(reaching + (np.float32(run[lane]) >= least))
            if not reaching:
                continue
        for lane in range(len(run)):
            value = np.float32(run[lane])
            found[np.uint64(size)], places[np.uint64(size)] = value, start + lane
            size, ties = size + int(value >= least), ties + int(value == floor)
        if ties >= most_ties:
            least = np.nextafter(floor, np.float32(np.inf))
    return found[:size], places[:size]


@compiled
def topk(values: Array, out: Array) -> int:
    """Fills `out` with the places of the highest values, best first; returns how many it holds.

    The earlier comes first on a tie, and one at -inf never. They are compared as float32.
    """
    count = len(out)
    if not count:
        return 0
    found, places = _at_least(values, _rough_threshold(values, count), count)
    fewer, among = _at_least(
        found, _threshold(found, count) if len(found) > count + VECTOR_WIDTH else _LOWEST, count
    )
    best = _argsort_descending(fewer)[:count]
    for rank in range(len(best)):
        out[rank] = places[among[best[rank]]]
    return len(best)


@compiled
def topk_rows(scores: Array, count: int) -> Array:
    """Each row's `count` highest columns, the earlier first on a tie; -1 for those at -inf."""
    out = np.full((len(scores), count), -1, dtype=np.int64)
    for row in range(len(scores)):
        topk(scores[row], out[row])
    return out


def prune_rows(matrix: Matrix | Array, count: int) -> Matrix:
    """Keeps the `count` entries of largest magnitude in each row."""
    if isinstance(matrix, np.ndarray):
        values, starts = matrix.ravel(), np.arange(len(matrix) + 1) * matrix.shape[1]
    else:
        values, starts = matrix.data, matrix.indptr.astype(np.int64)
    kept_starts, kept = _prune_rows(starts, np.asarray(values, dtype=np.float32), count)
    columns = kept % matrix.shape[1] if isinstance(matrix, np.ndarray) else matrix.indices[kept]
    entries = values[kept].astype(np.float32), columns.astype(np.int32), kept_starts
    return Matrix(entries, shape=matrix.shape)


@compiled
def _prune_rows(starts: Array, values: Array, count: int) -> tuple[Array, Array]:
    lengths = starts[1:] - starts[:-1]
    kept = np.empty(np.minimum(lengths, count).sum(), dtype=np.int64)
    kept_starts = np.zeros(len(starts), dtype=np.int32)
    sizes = np.empty(lengths.max() if len(lengths) else 0, dtype=np.float32)
    for row in range(len(lengths)):
        own, first = values[starts[row] : starts[row + 1]], kept_starts[row]
        for entry in range(len(own)):
            sizes[entry] = abs(own[entry]) if own[entry] != 0 else -np.inf
        size = topk(sizes[: len(own)], kept[first : first + min(count, len(own))])
        kept[first : first + size] += starts[row]
        kept_starts[row + 1] = first + size
    return kept_starts, kept[: kept_starts[-1]]


def blocks(rows: int, width: int) -> list[slice]:
    """Blocks of rows few enough to hold densely."""
    step = max(1, CELLS_PER_BLOCK // max(width, 1))
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


@brief
def top_contributors(weights: Array, profiles: CsrArrays, rows: Array, count: int) -> Array:
    """For each of `rows`: how many columns add anything to its product with `weights`, and then
    the `count` that add most, padded with -1."""
    starts, columns, values = profiles
    found, most = np.full((len(rows), 1 + count), -1, np.int64), np.empty(1 + count, np.float32)
    fetch_rows(profiles, rows)
    for index, row in enumerate(rows):
        found[index, 0], most[:] = 0, 0
        if row + 1 >= len(starts):
            continue
        for entry in range(starts[row], starts[row + 1]):
            product, rank = np.float32(weights[columns[entry]] * values[entry]), count
            found[index, 0] += product > 0
            if product > most[rank]:
                while rank > 1 and product > most[rank - 1]:
                    found[index, rank], most[rank] = found[index, rank - 1], most[rank - 1]
                    rank -= 1
                found[index, rank], most[rank] = columns[entry], product
    return found
