"""Made-up calls to a travel line, in which a misheard town is echoed back and the caller protests."""

import json
import random

from latentgen.conversation.trouble.turns import Turn

TOWNS = "ayr bath cork derby ely fife hove leeds".split()


def calls(count, seed=0, noise=0.0):
    """`noise` is the share of labels that are flipped."""
    draw = random.Random(seed)
    turns = []
    for number in range(count):
        question, system, opening = "O", "Where would you like to go?", "to"
        for position in range(4):
            heard, other = draw.sample(TOWNS, 2)
            misheard = position < 3 and draw.random() < 0.3
            doubtful = draw.random() < (0.8 if misheard else 0.1)
            user = (f"{opening} {heard}", f"{opening} {other if doubtful else heard} uh")
            turns.append(Turn(f"call-{number}", position, question, system, user, misheard != (draw.random() < noise)))
            question = "ER" if misheard and draw.random() < 0.5 else "E"
            system, opening = f"So you want to go to {heard}?", "no i said" if misheard else "yes and then"
    return turns


def write_log(path, turns):
    path.write_text("".join(json.dumps(turn._asdict(), ensure_ascii=False) + "\n" for turn in turns), encoding="utf-8")
    return path
