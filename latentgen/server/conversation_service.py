"""Running the policy on stored conversations: one change to each at a time, and time-outs in the background."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from latentgen.candidate import Candidate
from latentgen.conversation.policy.manager import Outcome, Policy
from latentgen.conversation.policy.state import Action, Conversation
from latentgen.conversation.policy.transitions import Event
from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.server.errors import ApiError
from latentgen.server.generation import Generation, Options
from latentgen.server.store import Row, Store

logger = logging.getLogger(__name__)

MOST_MESSAGES = 1000  # in one conversation
MOST_EVENTS = 500  # in one response
_AT_ONCE = 32  # conversations being changed; their threads mostly wait for the batcher
_TICK = 0.1  # seconds between looks at the deadlines
_RETRY = 5.0  # seconds before a time-out that failed is tried again


class _BatchedResponder:
    """A `ReplyGenerator` that goes through the batcher, for a thread that is not the event loop's."""

    loop: asyncio.AbstractEventLoop

    def __init__(self, generation: Generation) -> None:
        self._generation, self.blueprint = generation, generation.responder.blueprint

    def generate(self, post: str, *, context: Sequence[str] = ()) -> list[Candidate]:
        answers = self._generation.answer([Bag(post, context=tuple(context))], Options())
        return asyncio.run_coroutine_threadsafe(answers, self.loop).result()[0]


@dataclass
class _Queue:
    """The changes to one conversation that are waiting or in progress."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    replies: int = 0  # that they have made


class ConversationService:
    def __init__(self, policy: Policy, store: Store, generation: Generation) -> None:
        self.store, self._responder = store, _BatchedResponder(generation)
        self._policy = replace(policy, answers=replace(policy.answers, responder=self._responder))
        self._pool = ThreadPoolExecutor(_AT_ONCE, "turn")
        self._queues: WeakValueDictionary[str, _Queue] = WeakValueDictionary()
        self._changed = asyncio.Event()
        self._closing = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._responder.loop = asyncio.get_running_loop()
        timer = asyncio.create_task(self._poll_deadlines())
        try:
            yield
        finally:
            self.begin_shutdown()
            await timer
            await asyncio.to_thread(self._pool.shutdown)  # a turn in progress still needs the event loop

    def begin_shutdown(self) -> None:
        """Fire no more time-outs, and answer the clients that are waiting for events."""
        self._closing = True
        self._notify()

    async def hear(self, name: str, text: str, seen: int | None = None) -> list[Row]:
        """Handle a user's message. `seen` is the last event that they saw, so it answers no question after that."""
        arrived = self._policy.clock()  # a turn that came in time must not lose to the time-out while it waits here
        queue = self._queues.setdefault(name, _Queue())
        replies_at_arrival = queue.replies

        def hear(conversation: Conversation) -> list[Outcome]:
            if len(conversation.transcript) >= MOST_MESSAGES:
                raise ApiError(409, f"This conversation is at the limit of {MOST_MESSAGES:,} messages. Start another.")
            crossed = queue.replies > replies_at_arrival or (seen is not None and self.store.has_replied(name, seen))
            return replace(self._policy, clock=lambda: arrived).hear(conversation, text, crossed=crossed)

        return await self._change(name, hear, create=True)

    async def release(self, name: str) -> list[Row]:
        def release(conversation: Conversation) -> list[Outcome]:
            try:
                return self._policy.release(conversation)
            except UserError as error:
                raise ApiError(409, str(error)) from None

        return await self._change(name, release)

    async def read(self, name: str) -> Conversation:
        return await asyncio.to_thread(self._load, name)

    async def delete(self, name: str) -> None:
        queue = self._queues.setdefault(name, _Queue())
        async with queue.lock:
            if not await asyncio.to_thread(self.store.delete, name):
                raise _unknown(name)

    async def events(self, after: int, name: str | None, wait: float) -> list[Row]:
        """Return the events with an id above `after`, waiting up to `wait` seconds if there are none yet."""
        end = asyncio.get_running_loop().time() + wait
        while True:
            changed = self._changed  # taken first, so that nothing saved during the query is missed
            events = await asyncio.to_thread(self.store.events, after, name, MOST_EVENTS)
            if events or self._closing or (left := end - asyncio.get_running_loop().time()) <= 0:
                return events
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), left)

    async def _change(
        self, name: str, change: Callable[[Conversation], list[Outcome]], create: bool = False
    ) -> list[Row]:
        """Load a conversation, change it and save it, under its lock. A failure saves nothing, so it can be retried."""

        def apply() -> list[Row]:
            conversation = (self.store.load(name) or Conversation()) if create else self._load(name)
            outcomes, now = change(conversation), self._policy.clock()
            events = [_event(outcome, conversation, now) for outcome in outcomes]
            return self.store.save(name, conversation, events, now) if events else []

        queue = self._queues.setdefault(name, _Queue())
        async with queue.lock:
            events = await asyncio.get_running_loop().run_in_executor(self._pool, apply)
            queue.replies += sum(len(event["replies"]) for event in events)
        self._notify()
        return events

    def _load(self, name: str) -> Conversation:
        if (conversation := self.store.load(name)) is None:
            raise _unknown(name)
        return conversation

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _poll_deadlines(self) -> None:
        """Poll the store for due time-outs and fire them, including those that came while the server was down."""
        while not self._closing:
            try:
                due = await asyncio.to_thread(self.store.due, self._policy.clock(), _AT_ONCE)
                await asyncio.gather(*map(self._time_out, due))
            except Exception as error:  # such as a full disk, which may pass
                logger.error("Time-outs cannot be fired: %s", error)
                await asyncio.sleep(_RETRY)
            await asyncio.sleep(_TICK)

    async def _time_out(self, name: str) -> None:
        try:
            await self._change(name, self._policy.tick)
        except Exception as error:
            logger.warning("The time-out of conversation '%s' is put off: %s", name, error)
            await asyncio.to_thread(self.store.postpone, name, self._policy.clock() + _RETRY)


def _unknown(name: str) -> ApiError:
    return ApiError(404, f"There is no conversation '{name}'.")


def _event(outcome: Outcome, conversation: Conversation, now: float) -> Row:
    row = outcome.to_json()
    if outcome.event is Event.MESSAGE:  # the bot did not read it, but the person will want to
        row["text"] = conversation.transcript[-1].text
    reason = conversation.hand_over_reason if outcome.action is Action.HAND_OVER else None
    return {"time": now, **row, "reason": reason}
