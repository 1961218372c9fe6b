"""Files that exceed the limits, read by a process whose memory limit is too low to load them."""

import gzip
import multiprocessing
import resource
import zipfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analysis_lib.data import read_table
from analysis_lib.errors import InputError

MEMORY_LIMIT_BYTES = 1_500_000_000


def write_long_gzip(directory):
    # Gzip members can be concatenated: 400 million rows, and 4 GB, in a few megabytes.
    (directory / "t.csv.gz").write_bytes(gzip.compress(b"1234,5678\n" * 1_000_000) * 400)


def write_long_parquet(directory):
    with pq.ParquetWriter(directory / "t.parquet", pa.schema([("x", pa.int8())])) as writer:
        for _ in range(21):
            writer.write_table(pa.table({"x": np.zeros(1_000_000, np.int8)}))


def write_wide_gzip(directory):
    (directory / "t.csv.gz").write_bytes(gzip.compress((b"1," * 25_000 + b"1\n") * 100) * 500)


def make_zeros_writer(name):
    return lambda directory: (directory / name).write_bytes(gzip.compress(bytes(20_000_000)) * 100)


def write_sparse_file(directory):
    with (directory / "t.dta").open("wb") as file:
        file.truncate(17 * 10**9)


def write_oversized_zip(directory):
    with zipfile.ZipFile(directory / "t.zip", "w") as archive:
        archive.writestr("t.sav", "x")
        archive.infolist()[0].file_size = 17 * 10**9


@pytest.mark.parametrize(
    ("write_file", "limit"),
    [
        (write_long_gzip, "20,000,000 rows"),
        (write_long_parquet, "20,000,000 rows"),
        (write_wide_gzip, "25,000 columns"),
        (make_zeros_writer("t.csv.gz"), "50 MB in one line"),
        (make_zeros_writer("t.xlsx.gz"), "150 times its size"),
        (make_zeros_writer("t.rds"), "150 times its size"),
        (write_sparse_file, "16 GB"),
        (write_oversized_zip, "16 GB"),
    ],
)
def test_oversized_file_is_rejected_within_memory_limit(tmp_path, write_file, limit):
    write_file(tmp_path)
    [path] = tmp_path.iterdir()
    # Each case gets a new process, forked from a server that has imported the reader once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([read_table.__module__])
    memory_limit = (resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    with (
        ProcessPoolExecutor(1, context, initializer=resource.setrlimit, initargs=memory_limit) as executor,
        pytest.raises(InputError, match=f"past the limit of {limit}"),
    ):
        executor.submit(read_table, path).result()
