"""Reads its input at about 1 MB a second."""

import os
import time

while os.read(0, 16384):
    time.sleep(0.016)
