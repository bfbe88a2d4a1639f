"""Opens a page in headless Chromium, and drives it through the DevTools protocol on a pipe."""
import base64
import fcntl
import json
import os
import pathlib
import select
import subprocess
import tempfile

PATIENCE_SECONDS = 120
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
]


class Browser:
    """A context manager. `problems` gathers console errors, and requests for anything but a page."""

    def __enter__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        commands, self.to_browser = os.pipe()
        self.from_browser, answers = os.pipe()

        def place_pipes():
            # Chromium reads descriptor 3 and writes 4, and either may be one of these already.
            copies = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (commands, answers)]
            os.dup2(copies[0], 3)
            os.dup2(copies[1], 4)

        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            ["chromium", *flags, f"--user-data-dir={self.profile.name}", "about:blank"],
            preexec_fn=place_pipes, close_fds=False,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(answers)
        self.pending, self.serial, self.session = b"", 0, None
        self.url, self.loaded, self.problems = None, False, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        os.close(self.to_browser)  # which is Chromium's cue to leave
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.from_browser)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.pending:
            ready = select.select([self.from_browser], [], [], PATIENCE_SECONDS)[0]
            more = os.read(self.from_browser, 1 << 20) if ready else b""
            if not more:
                raise RuntimeError("Chromium does not answer")
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        method, params = message.get("method"), message.get("params")
        self.loaded |= method == "Page.loadEventFired"
        if method == "Network.requestWillBeSent":
            if params["request"]["url"] not in (self.url, "data:,"):
                self.problems.append(params["request"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
                        "Page.javascriptDialogOpening"):
            self.problems.append(params)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params}
        if self.session:
            request["sessionId"] = self.session
        os.write(self.to_browser, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.serial:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(self, path, scheme="light", width=1200, height=900, scripts=True):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.url, self.loaded = pathlib.Path(path).resolve().as_uri(), False
        self.call("Page.navigate", url=self.url)
        while not self.loaded:
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def texts(self, selector):
        """The text of each match that can be seen."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".filter(e => e.checkVisibility()).map(e => e.textContent.trim())")

    def place(self, selector, across=0.5):
        return self.evaluate(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "nearest"}});
            const box = element.getBoundingClientRect();
            const place = [box.left + box.width * {across}, box.top + box.height / 2];
            // The page hears of the scrolling at its next frame.
            new Promise(done => requestAnimationFrame(() => done(place))) }}""")

    def settle(self):
        """The page hears of a fold that has opened, and draws its chart, only after the next frame."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def mouse(self, kind, selector, across=0.5):
        x, y = self.place(selector, across)
        button = {} if kind == "mouseMoved" else {"button": "left", "clickCount": 1}
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **button)

    def hover(self, selector):
        """Returns the lines of the tooltip."""
        self.mouse("mouseMoved", selector)
        return self.texts("#tooltip div")

    def drag(self, selector, start, end):
        self.mouse("mousePressed", selector, start)
        if start != end:
            x, y = self.place(selector, (start + min(end, 1)) / 2)
            self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y, button="left", buttons=1)
        self.mouse("mouseReleased", selector, end)
        self.settle()

    def click(self, selector):
        self.drag(selector, 0.5, 0.5)

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)

    def press(self, *keys):
        """As a keyboard does: a key that types something also makes a keypress. "Shift Tab" holds Shift."""
        codes = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
        for name in keys:
            key = name.removeprefix("Shift ")
            event = {"key": key, "windowsVirtualKeyCode": codes.get(key, 0), "modifiers": 8 * (key != name)}
            text = "\r" if key == "Enter" else key * (len(key) == 1)
            self.call("Input.dispatchKeyEvent", type="keyDown" if text else "rawKeyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
            self.settle()

    def swipe(self, selector, start, end):
        """With a finger."""
        for kind, across in (("touchStart", start), ("touchMove", (start + end) / 2), ("touchMove", end)):
            x, y = self.place(selector, across)
            self.call("Input.dispatchTouchEvent", type=kind, touchPoints=[{"x": x, "y": y}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def focus_is_on(self, selector):
        return self.evaluate(f"document.activeElement.matches({json.dumps(selector)})")

    def screenshot(self, path):
        image = self.call("Page.captureScreenshot")["data"]
        pathlib.Path(path).write_bytes(base64.b64decode(image))
