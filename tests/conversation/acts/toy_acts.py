"""Utterances whose act shows in their frame, whatever the food."""

from tests.toy import FOODS

FRAMES = {
    "QY": ["Do you like {}?", "Would you eat {}?", "Is there any {}?", "Shall we get {}?", "Have you had {}?"],
    "SR": ["I want {}.", "Please bring {}.", "Get me some {}.", "Send up the {} please.", "I would like {}."],
    "SD": ["The {} was cold.", "My {} is gone.", "Yesterday we had {}.", "There was no {}.", "That {} is old."],
}
SMALL = {"width": 16, "steps": 40, "quiet": True}


def toy_rows(foods):
    return [{"text": frame.format(food), "act": act} for food in foods for act in FRAMES for frame in FRAMES[act]]


TRAIN, UNSEEN = toy_rows(FOODS[:14]), toy_rows(FOODS[14:])
