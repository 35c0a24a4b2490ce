"""The connections on which `Database.rows` runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import Integer, bindparam, column, select, table

ECHO = select(bindparam("number", 0, Integer))
THREADS = 8


def test_threads_get_their_own_rows_and_closing_frees_every_connection(database):
    numbers = range(2000)
    with ThreadPoolExecutor(THREADS) as threads:
        found = list(threads.map(lambda number: database.rows(ECHO, number=number), numbers))
        assert found == [[(number,)] for number in numbers]
        assert 1 <= database.engine.pool.checkedout() <= THREADS
        database.close()
        assert not database.backend.is_in_use()


def test_a_failing_query_leaks_no_connection(database):
    broken = select(column("id")).select_from(table("absent"))
    for _ in range(3):
        with pytest.raises(Exception, match="absent"):
            database.rows(broken)
    assert database.rows(ECHO, number=7) == [(7,)]
    assert database.engine.pool.checkedout() == 1


@pytest.mark.only_on("postgres")
def test_a_lost_connection_is_replaced(database, postgres):
    assert database.rows(ECHO, number=1) == [(1,)]
    postgres.execute(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
        f" WHERE datname = '{database.engine.url.database}'"
    )
    assert database.rows(ECHO, number=2) == [(2,)]
    assert database.engine.pool.checkedout() == 1
