from vibebot.scan.source.text import Source


def test_an_edit_keeps_each_spelling_of_a_character_that_has_two():
    data = b"# coding: cp932\r\nx = '\x87\x90\x81\xe0'; y = totl  # \x87\x90\r\n"
    source = Source(data)
    assert source.encode(source.text.replace("totl", "total")) == data.replace(b"totl", b"total")
