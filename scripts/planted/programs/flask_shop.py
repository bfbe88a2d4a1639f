"""Looks prices up under a lock, which a report holds."""

import threading
import time

from flask import Flask

application = Flask(__name__)
prices = threading.Lock()


def look_up_price() -> None:
    with prices:
        pass


def add_up_sales(seconds: float) -> None:
    end = time.monotonic() + seconds
    with prices:
        while time.monotonic() < end:
            sum(number * number for number in range(1000))


@application.route("/")
def price() -> str:
    look_up_price()
    return "ok"


@application.route("/report/<float:seconds>")
def report(seconds: float) -> str:
    threading.Thread(target=add_up_sales, args=[seconds]).start()
    return "ok"
