"""The process that loads Codeplot once, and forks each process that a test asks for.

It opens no database and reads no setting, so a child has nothing from the one before it. A request is a byte on the
standard input, with four descriptors: a socket, and the child's three streams. The socket brings a line of JSON, and
takes back the child's id and later its exit status.
"""

import atexit
import contextlib
import fcntl
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import socket
import sys
import termios

LIBRARIES = [
    *("alembic.command", "alembic.config", "anthropic", "anthropic.resources", "anyio._backends._asyncio", "chardet"),
    *("cryptography.fernet", "httpcore", "httpcore2", "httpx", "markdown_it.tree", "markdownify", "slugify", "yaml"),
    *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "w3lib.encoding"),
]


def load_code():
    """Loads the modules, and the prices and patterns, which are slow to make and depend on no setting."""
    import bot
    from bot.agent.models.prices import look_up_listing
    from bot.settings.schema import Settings
    from storage.secrets import library

    own = [module.name for module in pkgutil.walk_packages(bot.__path__, "bot.") if module.name != "bot.__main__"]
    for name in LIBRARIES + own:
        with contextlib.suppress(ModuleNotFoundError):  # It needs an extra that is not installed.
            importlib.import_module(name)
    look_up_listing("anthropic", Settings.model_fields["model"].default)
    library._load_patterns()


def fork_for_each_request():
    """Returns only in a new child, with the descriptors of its request. The parent ends when its input does."""
    requests = socket.socket(fileno=os.dup(0))
    requests.sendall(b"+")
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            fork_and_report(descriptors)
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


def fork_and_report(descriptors):
    """Returns only in a new child. This process waits for it, and reports its exit status."""
    answers, *streams = descriptors
    if (pid := os.fork()) == 0:
        return
    for descriptor in streams:
        os.close(descriptor)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with contextlib.suppress(BrokenPipeError):
        os.write(answers, b"%d\n" % status)
    os._exit(0)


def enter_request(answers, *streams):
    """Takes on the session, streams, folder and environment that were asked for, and returns the request."""
    os.setsid()
    with socket.socket(fileno=answers) as connection, connection.makefile() as lines:
        request = json.loads(lines.readline())
        connection.sendall(b"%d\n" % os.getpid())
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    return request


def run_module(name, arguments):
    """Does what `python -m` does, but for taking the modules apart at the end, which would copy all their memory."""
    sys.stdout.reconfigure(line_buffering=os.isatty(1) or "PYTHONUNBUFFERED" in os.environ)
    sys.argv[1:] = arguments
    status = 1

    @atexit.register
    def end_early():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    try:
        runpy.run_module(name, run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as ending:
        if not isinstance(ending.code, str):
            status = ending.code or 0
        raise


def main():
    gc.disable()
    load_code()
    gc.freeze()  # Or each child's collector would copy all of the parent's memory.
    gc.enable()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores it for what runs in the background.
    request = enter_request(*fork_for_each_request())
    if request["module"]:
        run_module(request["module"], request["arguments"])
    else:
        os.execvp(request["arguments"][0], request["arguments"])


if __name__ == "__main__":
    main()
