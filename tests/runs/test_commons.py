import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cyberine.errors import Busy, Stopped
from cyberine.runs import keys
from cyberine.runs.commons import _pace
from cyberine.stores import Limit


def test_no_more_than_the_limit_hold_a_slot_at_once(commons):
    inside, counts = [], []

    def visit(number):
        with commons.slot("host", Limit(concurrency=3)):
            inside.append(number)
            counts.append(len(inside))
            time.sleep(0.03)
            inside.remove(number)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(visit, range(24)))
    assert len(counts) == 24
    assert max(counts) <= 3


def test_a_dead_workers_slot_is_freed(commons, link):
    link.redis.hset(keys.WORKERS, "doomed", "{}")
    one = Limit(concurrency=1)
    with replace(commons, worker="doomed").slot("host", one):
        with pytest.raises(Busy), commons.slot("host", one, timeout=0.05):
            pass
        link.redis.hdel(keys.WORKERS, "doomed")
        with commons.slot("host", one, timeout=0.05):
            pass


def test_the_lower_rank_is_served_first(commons, link):
    order, one = [], Limit(concurrency=1)

    def visit(rank):
        with replace(commons, rank=rank).slot("model", one):
            order.append(rank)

    threads = [threading.Thread(target=visit, args=(rank,)) for rank in (3, 2, 1)]
    with commons.slot("model", one):
        for thread in threads:
            thread.start()
        while link.redis.zcard(keys.commons("line", "model")) < 3:
            time.sleep(0.01)
    for thread in threads:
        thread.join()
    assert order == [1, 2, 3]


def test_a_rate_allows_its_burst_and_then_refuses(commons):
    limit = Limit(per_minute=24)
    for _ in range(2):
        with commons.slot("api", limit, timeout=0):
            pass
    with pytest.raises(Busy), commons.slot("api", limit, timeout=0):
        pass


@given(st.integers(1, 100_000))
def test_no_minute_holds_more_turns_than_the_limit(per_minute):
    interval, burst = _pace(Limit(per_minute=per_minute))
    assert burst + 60_000 // interval <= per_minute


def test_the_longer_hold_stays_and_a_cancelled_waiter_leaves(commons):
    commons.hold("api", 100)
    commons.hold("api", 1)
    held, free = commons.held(["api", "other"])
    assert held > 50
    assert free == 0

    def cancelled():
        raise Stopped

    with pytest.raises(Stopped), replace(commons, check=cancelled).slot("api", Limit()):
        pass


def test_counters_and_values(commons):
    commons.add("score", {"wins": 1, "time": 0.5}, ttl=60)
    assert commons.add("score", {"wins": 1}, ttl=60) == {"wins": 2, "time": 0.5}
    assert commons.totals(["score", "none"]) == [{"wins": 2, "time": 0.5}, {}]
    commons.put("page", b"\xff", ttl=60)
    assert (commons.get("page"), commons.get("none")) == (b"\xff", None)
