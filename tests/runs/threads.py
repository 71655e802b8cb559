import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def together(*calls):
    barrier = threading.Barrier(len(calls))

    def call_at_once(call):
        try:
            connection.ensure_connection()
            barrier.wait()
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(call_at_once, calls))
