"""`npuc-opt` for lit, without the imports that are nearly all of a short run.

One process imports it, and forks for each command. A stand-in on the PATH hands that fork its
arguments and streams, and exits with its status.
"""

import gc
import os
import signal
import socket
import sys
from select import select

STREAMS = (0, 1, 2)


def start(folder, environment):
    """Put the stand-in in `folder`. The process that is returned ends when its stdin is closed."""
    from shlex import join
    from subprocess import PIPE, Popen

    address, command = os.path.join(folder, "socket"), os.path.join(folder, "npuc-opt")
    stand_in = join([sys.executable, "-S", __file__, "ask", address])
    with open(command, "w", encoding="utf-8") as script:
        script.write(f'#!/bin/sh\nexec {stand_in} "$@"\n')
    os.chmod(command, 0o700)
    with socket.socket(socket.AF_UNIX) as listener:  # Commands queue here during the imports.
        listener.bind(address)
        listener.listen()
        arguments = [sys.executable, __file__, "serve", str(listener.fileno())]
        return Popen(arguments, stdin=PIPE, pass_fds=[listener.fileno()], env=environment)


def ask(address, *arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [os.fsencode("\0".join([os.getcwd(), *arguments]))], STREAMS)
        connection.shutdown(socket.SHUT_WR)
        status = connection.recv(1)
    return status[0] if status else "npuc-opt crashed"


def serve(descriptor):
    import npuc.tools.opt_driver  # noqa: F401
    from npuc.tools.opt import main

    gc.freeze()  # Otherwise each fork's collector would copy every page.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=int(descriptor))
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            answer(connection, main)
        connection.close()


def answer(connection, main):
    """An exception ends the fork with a traceback, as it would end the real command."""
    request, streams, _, _ = socket.recv_fds(connection, 1, len(STREAMS))
    for theirs, own in zip(streams, STREAMS, strict=True):
        os.dup2(theirs, own)
    folder, *arguments = os.fsdecode(request + connection.makefile("rb").read()).split("\0")
    os.chdir(folder)
    try:
        status = main(arguments)
    except SystemExit as exit:  # From argparse.
        status = exit.code
    sys.stdout.flush()
    connection.send(bytes([status]))
    os._exit(0)


if __name__ == "__main__":
    sys.exit({"ask": ask, "serve": serve}[sys.argv[1]](*sys.argv[2:]))
