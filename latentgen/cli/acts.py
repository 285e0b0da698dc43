from typing import Annotated

import typer
from typer import Argument, Option

from latentgen.cli.options import Device, Encoding, Json, Settings
from latentgen.cli.several import SeveralFiles

app = typer.Typer(
    help="Classify utterances into dialogue acts, or any labels.", no_args_is_help=True, rich_markup_mode=None
)

Model = Annotated[str, Argument(help="A folder that `acts train` wrote, or a Hugging Face Hub id.")]
Columns = Annotated[str | None, Option(metavar="text=NAME,act=NAME", help="The data's columns, by name or number.")]


@app.command(cls=SeveralFiles)
def train(
    out: Annotated[str, Option(metavar="DIR", help="The run folder; a run that is there resumes.")],
    data: Annotated[
        list[str] | None, Option(metavar="FILE...", help="Labelled utterances; the starter set if not given.")
    ] = None,
    dev: Annotated[
        list[str] | None, Option(metavar="FILE...", help="Utterances to calibrate on; else some are held out.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="ID", help="A Hugging Face encoder to fine-tune; else nothing is downloaded.")
    ] = None,
    minutes: Annotated[float | None, Option(help="The most that training may take (default 10).")] = None,
    steps: Annotated[int | None, Option(help="Budget for each stage; the same seed then gives the same model.")] = None,
    seed: Annotated[int | None, Option(help="Seed for the split, the weights and the batches.")] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    settings: Settings = None,
) -> None:
    """Train a classifier, or resume a run."""
    from latentgen.config import configure, parse_assignments
    from latentgen.conversation.acts.settings import ActsConfig
    from latentgen.conversation.acts.utterances import parse_columns

    options = {"encoder": encoder, "minutes": minutes, "steps": steps, "seed": seed, "columns": parse_columns(columns)}
    given = {name: value for name, value in options.items() if value is not None}
    # Checked before torch is imported, so that a misspelt setting fails at once.
    config = configure(ActsConfig(), parse_assignments(settings or []), given)

    from latentgen.conversation.acts.training import train_acts

    train_acts(data or None, dev=dev or None, out=out, encoding=encoding, **config.model_dump(exclude_unset=True))


@app.command()
def tag(
    model: Model,
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT...]", help="Utterances to tag.")] = None,
    input_file: Annotated[
        str | None, Option("--input", metavar="FILE", help="One utterance a line, or a table; - is standard input.")
    ] = None,
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = None,
) -> None:
    """Give each utterance a label and a confidence."""
    from latentgen.conversation.acts.utterances import parse_columns, read_utterances
    from latentgen.errors import UserError

    if not texts and input_file is None:
        raise UserError("Give an utterance to tag, or a file of them with --input.")
    from_file = []
    if input_file is not None:
        from_file = read_utterances(input_file, parse_columns(columns), labelled=False, encoding=encoding)

    from latentgen.conversation.acts.tagger import ActTagger
    from latentgen.reports.console import plain, print_json_lines

    tagged = ActTagger.from_pretrained(model, device).tag([*(texts or ()), *from_file])
    if as_json:
        print_json_lines([row._asdict() for row in tagged], [])
        return
    for text, act, confidence in tagged:
        print(plain(act).plain, f"{confidence:.3f}", plain(text).plain, sep="\t")


@app.command(cls=SeveralFiles)
def evaluate(
    model: Model,
    data: Annotated[list[str], Option(metavar="FILE...", help="Labelled utterances.")],
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = None,
) -> None:
    """Score a classifier: accuracy, precision, recall, F1, AUC, calibration and the confusion matrix."""
    from latentgen.conversation.acts.evaluation import evaluate_acts
    from latentgen.conversation.acts.report import print_scores
    from latentgen.conversation.acts.tagger import ActTagger
    from latentgen.conversation.acts.utterances import parse_columns
    from latentgen.reports.console import print_json_lines

    scores = evaluate_acts(ActTagger.from_pretrained(model, device), data, parse_columns(columns), encoding)
    if as_json:
        print_json_lines([{"model": model, **scores}], [])
    else:
        print_scores(scores)
