"""Runs the simulator: `python -m simulator [FILE.toe]`.

Stdin is its Textport. Each line is a JSON string of Python, run between two frames, and is answered
on stdout with the value of a last expression.
"""

import ast
import json
import os
import queue
import sys
import threading
import time
import traceback

from . import application
from .state import sim


def textport(code, names):
    tree = ast.parse(code)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<textport>", "exec"), names)
    return last and eval(compile(ast.Expression(last.value), "<textport>", "eval"), names)


def listen(lines):
    for line in sys.stdin:
        lines.put(json.loads(line))


def quit_cleanly():
    application.call_all("exit", "onExit")
    os._exit(0)


def main():
    answers, sys.stdout = sys.stdout, sys.stderr
    application.boot(sys.argv[1] if len(sys.argv) > 1 else None)
    names = {**sim.names, "sim": sim, "quit_cleanly": quit_cleanly}
    lines = queue.SimpleQueue()
    threading.Thread(target=listen, args=[lines], daemon=True).start()
    due = time.perf_counter()
    # It ends with the test's folder, also when the deck started it.
    while os.path.isdir(application.App.binFolder):
        application.frame()
        while not lines.empty():
            try:
                answer = {"value": textport(lines.get(), names)}
            except Exception:
                answer = {"error": traceback.format_exc()}
            print(json.dumps(answer, default=str), file=answers, flush=True)
        due = max(due + sim.frame_seconds, time.perf_counter())
        time.sleep(max(0, due - time.perf_counter()))
    os._exit(0)


main()
