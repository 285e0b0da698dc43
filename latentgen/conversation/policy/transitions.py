"""The transition table: what the bot does about each event, in each state."""

from enum import StrEnum, auto


class State(StrEnum):
    LISTENING = auto()  # no request is pending
    COLLECTING = auto()  # statements are piling up as context
    ASKING = auto()  # the bot has asked for a detail
    CONFIRMING = auto()  # the bot has asked whether to go ahead
    ANSWERED = auto()
    OFFERING = auto()  # the bot has asked whether there is anything else
    CLOSED = auto()
    HANDED_OVER = auto()  # a person has the conversation


class Event(StrEnum):
    GREETING = auto()  # OC
    THANKS = auto()  # OC
    GOODBYE = auto()  # OC
    STATEMENT = auto()  # SD
    REQUEST = auto()  # SR, QY or QW
    ACCEPT = auto()  # AA; to a confirmation, a plain yes with any act
    REJECT = auto()  # AR
    INCORRECT = auto()  # FI
    WEAK = auto()  # FW
    UNSURE = auto()  # any act, below the confidence threshold
    HALF_ACCEPT = auto()  # AA to a confirmation, but not a plain yes
    DETAIL = auto()  # the text gives, corrects or puts in doubt a detail of the pending intent
    CROSSED = auto()  # sent before the user saw the question
    TROUBLE = auto()  # the detector finds that the previous turn was misunderstood
    MESSAGE = auto()  # any text, while a person has the conversation
    TIMEOUT = auto()
    RELEASE = auto()


class Step(StrEnum):
    """The names of the methods of `Steps`. The comments give the state that each leads to."""

    GREET = auto()  # listening
    INVITE = auto()  # listening
    WELCOME = auto()  # offering
    OFFER_MORE = auto()  # offering
    CLOSE = auto()  # closed
    COLLECT = auto()  # collecting
    ANSWER = auto()  # answered, asking or confirming; as `clarify` if there is no answer
    ANSWER_CONTEXT = auto()  # the same, on what was collected alone
    DIGRESS = auto()  # as `answer` for another intent, or else as `ask_again`
    FILL = auto()  # asking, confirming or answered
    CARRY_OUT = auto()  # answered
    CANCEL = auto()  # offering
    EXPIRE = auto()  # closed
    REMIND = auto()  # no change
    ASK_AGAIN = auto()  # no change; handed_over after too many clarifications
    CLARIFY = auto()  # listening; handed_over after too many clarifications
    HAND_OVER = auto()  # handed_over
    STAY_SILENT = auto()  # no change
    RESUME = auto()  # offering


IDLE = {State.LISTENING, State.ANSWERED, State.OFFERING, State.CLOSED}
PENDING = {State.ASKING, State.CONFIRMING}
WITH_BOT = set(State) - {State.HANDED_OVER}

# fmt: off
_ROWS = [
    (Event.GREETING,    IDLE,                                            Step.GREET),
    (Event.GREETING,    {State.COLLECTING},                              Step.ANSWER_CONTEXT),
    (Event.GREETING,    PENDING,                                         Step.REMIND),
    (Event.THANKS,      {State.LISTENING, State.ANSWERED},               Step.WELCOME),
    (Event.THANKS,      {State.OFFERING, State.CLOSED},                  Step.CLOSE),
    (Event.THANKS,      {State.COLLECTING},                              Step.ANSWER_CONTEXT),
    (Event.THANKS,      PENDING,                                         Step.REMIND),
    (Event.GOODBYE,     WITH_BOT - {State.COLLECTING},                   Step.CLOSE),
    (Event.GOODBYE,     {State.COLLECTING},                              Step.ANSWER_CONTEXT),

    (Event.STATEMENT,   IDLE | {State.COLLECTING},                       Step.COLLECT),
    (Event.STATEMENT,   PENDING,                                         Step.DIGRESS),
    (Event.REQUEST,     IDLE | {State.COLLECTING},                       Step.ANSWER),
    (Event.REQUEST,     PENDING,                                         Step.DIGRESS),
    (Event.UNSURE,      IDLE | {State.COLLECTING},                       Step.ANSWER),
    (Event.UNSURE,      PENDING,                                         Step.DIGRESS),
    (Event.CROSSED,     PENDING,                                         Step.REMIND),
    (Event.DETAIL,      PENDING,                                         Step.FILL),

    (Event.ACCEPT,      {State.CONFIRMING},                              Step.CARRY_OUT),
    (Event.ACCEPT,      {State.ASKING},                                  Step.ASK_AGAIN),
    (Event.ACCEPT,      {State.COLLECTING},                              Step.ANSWER_CONTEXT),
    (Event.ACCEPT,      {State.ANSWERED},                                Step.OFFER_MORE),
    (Event.ACCEPT,      {State.LISTENING, State.OFFERING, State.CLOSED}, Step.INVITE),
    (Event.HALF_ACCEPT, {State.CONFIRMING},                              Step.ASK_AGAIN),
    (Event.REJECT,      PENDING | {State.COLLECTING},                    Step.CANCEL),
    (Event.REJECT,      {State.LISTENING, State.ANSWERED},               Step.OFFER_MORE),
    (Event.REJECT,      {State.OFFERING, State.CLOSED},                  Step.CLOSE),

    (Event.INCORRECT,   WITH_BOT,                                        Step.CLARIFY),
    (Event.TROUBLE,     PENDING | {State.ANSWERED},                      Step.CLARIFY),
    (Event.WEAK,        WITH_BOT,                                        Step.HAND_OVER),

    (Event.TIMEOUT,     {State.COLLECTING},                              Step.ANSWER_CONTEXT),
    (Event.TIMEOUT,     PENDING,                                         Step.EXPIRE),
    (Event.MESSAGE,     {State.HANDED_OVER},                             Step.STAY_SILENT),
    (Event.RELEASE,     {State.HANDED_OVER},                             Step.RESUME),
]
# fmt: on

TRANSITIONS = {(state, event): step for event, states, step in _ROWS for state in states}
