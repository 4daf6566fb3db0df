import random

from vibebot.scan.source.text_search import TextSearch


def test_the_list_of_words_finds_what_a_plain_search_does():
    dice = random.Random(1)
    texts = {str(n): "".join(dice.choices("abé_ (.\n", k=40)) for n in range(30)}
    search = TextSearch(texts)
    for _ in range(500):
        needle = "".join(dice.choices("abé_ (", k=dice.randrange(1, 5)))
        assert set(search.find(needle)) == {path for path, text in texts.items() if needle in text}
