"""Binding an address, and running the workers."""

import ipaddress
import os
import signal
import socket
import sys
from dataclasses import replace
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from tabfit.common.errors import TabfitError
from tabfit.serving.app import ServerOptions, create_app
from tabfit.serving.connections import BoundedProtocol

TOKEN_VARIABLE = "TABFIT_TOKEN"
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
SHUTDOWN_TIMEOUT_SECONDS = 60
HEALTH_CHECK_TIMEOUT_SECONDS = 60  # A worker may be busy for that long.


def run_server(options: ServerOptions, host: str, port: int, workers: int) -> None:
    """Serve until SIGTERM or Ctrl+C, then finish the requests that are open."""
    try:
        family, socket_type, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
    except OSError, UnicodeError:
        raise TabfitError(f'--host is "{host}", which is no address. Try 127.0.0.1.') from None
    options = restrict_access(options, str(address[0]), os.environ.get(TOKEN_VARIABLE, "").strip())
    if options.log:
        options.log.create_file()
    app = create_app(options)  # With several workers too, so that an error is printed once.
    label = app.state.reloader.served.label
    config = uvicorn.Config(
        app if workers == 1 else partial(create_app, options),
        factory=workers > 1,
        workers=workers,
        http=BoundedProtocol,
        log_level="warning",
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        timeout_worker_healthcheck=HEALTH_CHECK_TIMEOUT_SECONDS,
    )
    with socket.socket(family, socket_type, protocol) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(address)
            listener.listen(config.backlog)
        except OSError as error:
            raise TabfitError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. "
                "Choose another --port or --host."
            ) from None
        # uvicorn raises SIGTERM again once it has stopped, which is no failure.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        url = f"http://{_format_url_host(str(address[0]))}:{listener.getsockname()[1]}"
        print(f"Serving {label} at {url}", flush=True)
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, [listener]).run()


def restrict_access(options: ServerOptions, address: str, token: str) -> ServerOptions:
    """Return `options` with the token and the hosts that a server at `address` requires."""
    if not token.isascii():
        raise TabfitError(f"{TOKEN_VARIABLE} has characters that a header cannot carry. Use ASCII.")
    if ipaddress.ip_address(address).is_loopback:
        # Checking the Host header stops DNS rebinding by a web site in the user's browser.
        hosts = (*LOOPBACK_HOSTS, _format_url_host(address))
        return replace(options, token=token or None, allowed_hosts=hosts)
    if not token:
        raise TabfitError(
            f"Other machines can reach {address}, so the server needs a token. "
            f"Set {TOKEN_VARIABLE} to a long secret, such as the output of `openssl rand -hex 32`."
        )
    return replace(options, token=token)


def _format_url_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address
