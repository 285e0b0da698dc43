from pydantic import Field

from latentgen.config import Section
from latentgen.conversation.policy.languages import Language


class PolicySettings(Section):
    threshold: float = Field(0.5, ge=0, le=1, description="Below this confidence, the act is ignored.")
    confirm_threshold: float = Field(
        0, ge=0, le=1, description="Above 0, a plain yes confirms only if it is also tagged AA with this confidence."
    )
    intent_threshold: float = Field(0.45, ge=0, le=1, description="Below this confidence, no intent is found.")
    timeout: float = Field(5, ge=0, description="Seconds of silence before collected statements are acted on.")
    expiry: float = Field(600, gt=0, description="Seconds before an unanswered question of the bot's is dropped.")
    max_clarifications: int = Field(2, ge=0, description="Clarifications in a row; the next is a hand-over.")
    max_problems: int = Field(2, ge=0, description="Problem turns in a conversation; the next is a hand-over.")
    language: Language | None = Field(None, description="The bot's language; by default it follows the user.")
