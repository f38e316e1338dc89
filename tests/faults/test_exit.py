"""Ctrl-C ends a process whose work never does. A stalled driver stands for an endless kernel."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from faults import driver

SCRIPT = """
import os, signal, sys, threading, time, torch, torch_ingot
from faults import driver

def press_ctrl_c():
    driver.wait_for_sleepers(1)
    time.sleep(1.5)
    os.kill(os.getpid(), signal.SIGINT)

def run_ahead():
    while True:
        x.add_(1)

def wait_in_backward():
    y = x.clone().requires_grad_()
    y.register_hook(lambda grad: print(grad.item()))
    y.backward(x)

def caught(wait):
    try:
        wait()
    except KeyboardInterrupt:
        time.sleep(0.5)  # a second KeyboardInterrupt would come here
        sys.exit(7)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with the signal ignored
x = torch.ones(1, device="ingot")
x.add_(1).clone().item()
threading.Thread(target=press_ctrl_c, daemon=True).start()
driver.stall()
x.add_(1)
"""


def test_ctrl_c_ends_the_process():
    statuses = {
        "x.item()": -signal.SIGINT,
        "run_ahead()": -signal.SIGINT,
        "caught(wait_in_backward)": 7,
        "caught(x.item)": 7,
        "pass": 130,
    }
    variables = (
        os.environ | driver.VARIABLES | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    )
    children = {
        ending: subprocess.Popen([sys.executable, "-c", SCRIPT + ending], env=variables, stderr=subprocess.DEVNULL)
        for ending in statuses
    }
    try:
        assert {ending: child.wait(200) for ending, child in children.items()} == statuses
    finally:
        for child in children.values():
            child.kill()
            child.wait()
