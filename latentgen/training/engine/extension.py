"""What a larger budget adds to stages that have finished."""

from latentgen.config import StageName
from latentgen.errors import UserError
from latentgen.training.engine.budget import Budget

Budgets = dict[StageName, Budget]


def plan_extension(finished: Budgets, asked: Budgets) -> Budgets:
    """Another round of each stage in `asked`, for the difference. Empty if there is no difference."""
    # A stage with another share was run by another command, and says nothing about this one.
    repeated = [
        finished[name].command == new.command for name, new in asked.items() if finished[name].share == new.share
    ]
    if repeated and all(repeated):
        return {}
    first = next(iter(asked))
    unit, total = asked[first].unit, asked[first].size
    had = {name: finished[name].so_far for name in asked if finished[name].unit == unit}
    what = "This run" if len(asked) > 1 else f"This run's {first} stage"
    if not had:
        before = finished[first].unit
        raise UserError(
            f"{what} has finished, with a budget in {before}, not {unit}. To train on, give more --{before}."
        )
    # Minutes are for the stages together, and the other units for each.
    done = round(sum(had.values()) if unit == "minutes" else next(iter(had.values())), 9)
    more = round(total - done, 9)
    if more < 0:
        raise UserError(
            f"{what} has already had --{unit} {done:.12g}, which is more than {total:.12g}.\n"
            "The budget is a total: give a larger one to train on, or another --out for a shorter run."
        )
    if not more:
        return {}
    return {
        name: Budget.model_validate(
            budget.model_dump()
            | {unit: more, "total": total, "earlier": had.get(name, 0.0), "round": finished[name].round + 1}
        )
        for name, budget in asked.items()
    }
