"""A thread that mostly sleeps has to wait while another keeps the GIL through one long call."""
import threading
import time


def rebuild_index(terms):
    time.sleep(0.3)
    sum(range(terms))
    time.sleep(0.02)


def look_up_price():
    time.sleep(0.002)  # waits


start = time.thread_time()
sum(range(1000000))
holder = threading.Thread(target=rebuild_index, args=[int(200000 / (time.thread_time() - start))])
holder.start()
while holder.is_alive():
    look_up_price()
