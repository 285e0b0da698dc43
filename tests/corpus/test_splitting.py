import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen.config import Config
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags
from latentgen.corpus.splitting import held_out_keys, post_key, without_posts
from latentgen.errors import UserError
from latentgen.training.setup.data import read_split


def hold_out(bags, seed):
    keys = held_out_keys([post_key(bag.post) for bag in bags], seed)
    return tuple([bag for bag in bags if (post_key(bag.post) in keys) == held] for held in (False, True))


def numbered(count):
    return [Bag(f"Post {number}", ("Reply",)) for number in range(count)]


@pytest.mark.parametrize(
    "spellings", [["I can't go?", "i  CAN’T go ?", "Ｉ ｃａｎ＇ｔ ｇｏ？"], ["好热，真的。", "好 热 , 真\u3000的 ."]]
)
def test_spacing_case_and_width_do_not_change_the_key(spellings):
    assert len(set(map(post_key, spellings))) == 1
    assert post_key(spellings[0]) != post_key(spellings[0] + "x")


@given(st.lists(st.text("aAＡb ", max_size=4)), st.integers(0, 99))
def test_no_held_out_post_is_trained_on_and_no_bag_is_lost(posts, seed):
    bags = read_bags([(f"{post}?", str(number)) for number, post in enumerate(["x", "y", *posts])])
    split = read_split(bags, None, Config(seed=seed))
    train, dev = list(split.train.bags), list(split.dev.bags)
    assert train and dev
    assert sorted(train + dev, key=bags.index) == bags
    assert not {post_key(bag.post) for bag in train} & {post_key(bag.post) for bag in dev}
    assert without_posts(bags, dev) == train


@pytest.mark.parametrize(("posts", "held_out"), [(2, 1), (200, 20), (6000, 500)])
def test_about_a_tenth_is_held_out(posts, held_out):
    assert len(hold_out(numbered(posts), 0)[1]) == held_out


def test_the_split_follows_the_seed_and_not_the_order():
    bags = numbered(100)
    assert hold_out(bags, 1)[1] == hold_out(bags[::-1], 1)[1][::-1] != hold_out(bags, 2)[1]


def test_one_post_cannot_be_split():
    with pytest.raises(UserError, match="At least 2 different posts"):
        hold_out([Bag("Hi", ("A",)), Bag("hi ", ("B",))], 0)
