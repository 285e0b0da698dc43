from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import BanFile, Columns, Device, Encoding, Json, ReplyAs, Seed, Settings


def generate(
    model: Annotated[str, Argument(help="A model folder, or a Hugging Face Hub id.")],
    posts: Annotated[list[str] | None, Argument(metavar="[POST...]", help="Posts to answer.")] = None,
    input_file: Annotated[
        str | None, Option("--input", metavar="FILE", help="One post a line, or a corpus; - is standard input.")
    ] = None,
    context: Annotated[list[str] | None, Option(metavar="TURN", help="An earlier turn; repeat, oldest first.")] = None,
    n: Annotated[int, Option("-n", help="Different replies for each post.")] = 1,
    pattern: Annotated[str | None, Option(metavar="TAGS", help='Tags to follow, such as "r v n".')] = None,
    like: Annotated[str | None, Option(metavar="REPLY", help="Follow this example's tags, sentence or word.")] = None,
    ban_file: BanFile = None,
    seed: Seed = 0,
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = None,
    reply_as: ReplyAs = None,
    device: Device = None,
    settings: Settings = None,
) -> None:
    """Answer posts with a trained model."""
    import json

    from latentgen.config import parse_assignments
    from latentgen.corpus.bags import Bag
    from latentgen.corpus.reading import parse_columns, read_posts
    from latentgen.errors import UserError
    from latentgen.files.text import read_text

    if not posts and input_file is None:
        raise UserError("Give a post to answer, or a file of them with --input.")
    bags = [Bag(post) for post in posts or []]
    if input_file is not None:
        bags += read_posts(input_file, parse_columns(columns), encoding, reply_as)
    bags = [Bag(bag.post, context=(*(context or ()), *bag.context)) for bag in bags]
    overrides = parse_assignments(settings or [])
    banned = read_text(ban_file, encoding).splitlines() if ban_file else []

    from latentgen.reports.listing import json_row, listing
    from latentgen.responder import Responder

    responder = Responder.from_pretrained(model, device)
    answers = responder.generate_many(bags, n, pattern=pattern, like=like, banned=banned, seed=seed, settings=overrides)
    for bag, candidates in zip(bags, answers, strict=True):
        if as_json:
            print(json.dumps(json_row(bag, candidates), ensure_ascii=False))
        else:
            # One reply a line is what scorers and shell pipelines expect.
            print(
                "".join(best.text for best in candidates)
                if n == 1
                else listing(bag.post, candidates, language=responder.language)
            )
