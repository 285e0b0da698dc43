"""`--data a b c`, which the option parser would only take as `--data a --data b --data c`."""

from typing import Any

from typer.core import TyperCommand


class SeveralFiles(TyperCommand):
    """An option shown as `FILE...` takes every value up to the next option, as a shell's `*.jsonl` gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        takes_several = {name for param in self.params if param.metavar == "FILE..." for name in param.opts}
        spelled_out: list[str] = []
        option = None
        for argument in args:
            if argument.startswith("-") and argument != "-":
                option = argument.partition("=")[0]
            elif option in takes_several and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)
