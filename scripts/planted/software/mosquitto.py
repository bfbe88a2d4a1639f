"""Mosquitto: a message broker with one event loop."""

import time

from ..catalog import case
from ..client import Server
from ..protocols import Mqtt
from ..stage import DELAY_S, Stage


@case("control", "crowded")
def mosquitto_healthy(stage: Stage) -> None:
    """72 subscribers acknowledge each message, and hear nothing until the next, 400 ms later."""
    port = stage.port()
    process = stage.start(f"mosquitto -c {stage.configure('mosquitto.conf', port=port)}")
    server = stage.wait_for(Server(process.pid, port, Mqtt()), "publish hello")
    for subscriber in [stage.connect(server) for _ in range(72)]:
        subscriber.ask("subscribe news")
        stage.background(subscriber.listen)
    stage.repeat(0.4, stage.connect(server).ask, "publish news")
    stage.traffic(server, "publish sensor/{}", pace=(4, 0.04))
    stage.watch(server)
    time.sleep(DELAY_S)
