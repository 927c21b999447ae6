"""The add-on's entry point: tell the Supervisor where the server is, and become it."""

import json
import os
import socket
import sys
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

PORT = 10400


def serve_arguments(options: dict[str, Any]) -> list[str]:
    return [
        *(f"--keyword={phrase}" for phrase in options["phrases"]),
        *(f"--keywords={path}" for path in options["keyword_files"]),
        f"--false-alarms={options['false_alarms_per_hour']}",
        f"--model={options.get('model') or 'default'}",
    ]


def announce(supervisor: str, token: str) -> None:
    message = {"service": "wyoming", "config": {"uri": f"tcp://{socket.gethostname()}:{PORT}"}}
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = Request(f"{supervisor}/discovery", json.dumps(message).encode(), headers)
    try:
        urlopen(request, timeout=10).close()
    except OSError as error:
        print(f"discovery failed ({error}); add the Wyoming integration by hand", file=sys.stderr)


if __name__ == "__main__":
    arguments = serve_arguments(json.loads(Path("/data/options.json").read_bytes()))
    announce("http://supervisor", os.environ["SUPERVISOR_TOKEN"])
    os.execvp("kws", ["kws", "serve", f"--uri=tcp://0.0.0.0:{PORT}", *arguments])
