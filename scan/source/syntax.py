"""A syntax tree with true positions, even for syntax newer than the running Python."""

import re
from itertools import accumulate

from vibebot.scan.source.text import Source

# libcst's parser overflows its stack, and so ends the process, on what is far past these.
_MAX_BRACKETS = 200
_MAX_LINE = 5000


def parsable(source: Source) -> Source:
    """`source`, or a copy of equal length in older syntax. Its tree is None if it is broken."""
    if source.tree is not None or _is_too_deep(source.text):
        return source
    import libcst as cst
    from libcst.metadata import MetadataWrapper, PositionProvider

    try:
        ranges = MetadataWrapper(cst.parse_module(source.text)).resolve(PositionProvider)
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return source
    spans = {
        node: slice(*(source.offset(at.line, at.column + 1) for at in (where.start, where.end)))
        for node, where in ranges.items()
    }
    text = list(source.text)

    def overwrite(span: slice, first: str = " ", last: str = " ") -> None:
        text[span] = f"{first}{re.sub('.', ' ', source.text[span][1:-1])}{last}"

    # Outer nodes come first, so that the expressions in a string are put back after it is blanked.
    for node, span in sorted(spans.items(), key=lambda item: (item[1].start, -item[1].stop)):
        match node:
            case cst.FormattedString() | cst.TemplatedString() | cst.ConcatenatedString():
                if text[span.start] == source.text[span.start]:
                    overwrite(span, "[", "]")
            case cst.FormattedStringExpression() | cst.TemplatedStringExpression():
                inner = slice(span.start + 1, spans[node.expression].stop)
                closers = re.match(r"[\s)]*", source.text[inner.stop : span.stop])
                inner = slice(inner.start, inner.stop + (closers.end() if closers else 0))
                text[inner.start : inner.stop + 1] = source.text[inner] + ","
            case cst.TypeParameters():
                overwrite(span)
                text[span] = "".join(text[span]).replace(" \n", "\\\n")
            case cst.TypeAlias() | cst.LazyImport() | cst.LazyImportFrom():
                text[span.start : span.start + 4] = "0;  "
            case cst.ExceptHandler(type=cst.Tuple(lpar=[]) as caught):
                text[spans[caught]] = source.text[spans[caught]].replace(",", "|")
    return Source(source.encode("".join(text)))


def _is_too_deep(text: str) -> bool:
    depths = accumulate(1 if sign in "([{" else -1 for sign in re.findall(r"[][(){}]", text))
    longest = max(map(len, text.split("\n")))
    return max(depths, default=0) > _MAX_BRACKETS or longest > _MAX_LINE
