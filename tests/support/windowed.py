"""A made-up light recording: it leaves out what the recorder sheds, and adds what it tells."""

from recorded import Recording, nanoseconds

SHED_DETAIL, SHED_HOOKS_TOO, NEVER, ROLE_IN = 7, 15, 2**63 - 1, 1
RUNNING, LEFT_AS = 0, {"R": 1, "S": 2, "D": 3}
WATCHED_SINCE_MS = 0.5


class Windowed(Recording):
    def shed(self, start, end, parts=SHED_DETAIL):
        self._at(start, lambda: self._tell_detail(parts))
        self._at(end, self._open_window)

    def watch(self, start, end, thread, socket):
        """A request, as the watch tells of it."""
        ends = socket.fields()
        self.fire(end, thread, "request", local=ends["saddr_v6"], peer=ends["daddr_v6"],
                  local_port=ends["sport"], peer_port=ends["dport"], role=ROLE_IN,
                  since=nanoseconds(start), until=nanoseconds(end), skaddr=socket.address,
                  owner=thread.tid, outcome=0, answers=100, long_answers=0)

    def text(self):
        self.is_shed, self.states, self.calls = False, {}, {}
        self._at(0, lambda: self._tell_detail(0))
        return super().text()

    def _tell(self, cpu, name, thread=None, /, **fields):
        super()._event(cpu, name, fields, thread)

    def _tell_detail(self, shed):
        self.is_shed = bool(shed)
        self._tell(0, "detail", since=nanoseconds(self.now), shed=shed, watched_until=NEVER,
                   watched_since=nanoseconds(WATCHED_SINCE_MS))

    def _open_window(self):
        self._tell_detail(0)
        for thread, (since, state, cpu, stack) in self.states.items():
            self._tell(cpu, "thread", thread, since=since, state=state, cpu=cpu)
            if stack:
                self._stack(cpu, ("__schedule", "schedule", stack), thread)
            if thread in self.calls and state > LEFT_AS["R"]:
                self._tell(cpu, "call", thread, since=since, **self.calls[thread])

    def _switch(self, cpu, state, to, stack=None):
        for thread, code in (self.current.get(cpu), LEFT_AS[state]), (to, RUNNING):
            if thread and thread.tid:
                self.states[thread] = nanoseconds(self.now), code, cpu, code != RUNNING and stack
        super()._switch(cpu, state, to, stack)

    def _event(self, cpu, name, fields, thread=None, flags="...."):
        if name == "sys_enter":
            self.calls[thread] = fields
        elif name == "sys_exit":
            self.calls.pop(thread, None)
        if not self.is_shed or name == "request":
            super()._event(cpu, name, fields, thread, flags)
