"""Plays commands in the `alfworld` package, for test/outside/house.check.ts and bench/house.ts.

Reads [{"game": PATH, "commands": [...]}] on stdin. Prints, for each game, what is admissible and
whether it is won at the start and after each command, and the seconds that the commands alone took.
"""

import json
import sys
import time

import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler


def shown(state):
    commands = [command for command in state["admissible_commands"] if command != "help"]
    return {"admissible": commands, "won": bool(state["won"])}


def play(game, commands):
    infos = textworld.EnvInfos(won=True, admissible_commands=True)
    env = textworld.start(game, infos, wrappers=[AlfredDemangler])
    states = [shown(env.reset())]
    began = time.perf_counter()
    states += [shown(env.step(command)[0]) for command in commands]
    return {"states": states, "seconds": time.perf_counter() - began}


print(json.dumps([play(**sequence) for sequence in json.load(sys.stdin)]))
