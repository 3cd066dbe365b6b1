"""`open`, with the real Perfetto UI served on loopback and shown in headless Chromium."""

import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from peers import CASES, TRACE_SQL, TRACEREEL
from playwright.sync_api import sync_playwright


def test_the_ui_fetches_the_trace_and_the_command_ends():
    assets = subprocess.run(
        [TRACE_SQL, "--assets"], capture_output=True, check=True, text=True
    ).stdout.strip()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=assets)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [
            TRACEREEL,
            "open",
            CASES / "overlap-kernels.json",
            "--ui",
            f"http://127.0.0.1:{server.server_port}",
        ]
        opener = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            with sync_playwright() as playwright:
                only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--disable-gpu", only_loopback]
                )
                page = browser.new_page(service_workers="block")
                page.goto(opener.stdout.readline().strip())
                page.wait_for_selector(".pf-track", timeout=180_000)
                count = (
                    "window.app.trace.engine.query('select count(*) n from slice')"
                    ".then(r => Number(r.iter({}).get('n')))"
                )
                assert page.evaluate(count) == 5
            assert opener.wait(timeout=30) == 0
        finally:
            opener.kill()
            server.shutdown()
