"""Regular expressions, for which TensorFlow uses RE2."""

from draw import Draw
from harness import Cases, op

TEXTS = (
    *(b"", b"a", b"ab", b"aab", b"abab", b"ba\n", b"a\nb\n", b"A-b_c 12.5", b"a{,2}]", b"\t\x0b"),
    *(text.encode() for text in ("aéb", "Größe ẞ", "Σσς \u212a", "語😀")),
    *(b"a\xffb", b"\xe8\xaa", b"\xed\xa0\x80a", b"\xe0\x80\x80"),
)
PATTERNS = (
    *("", "$", "^", "(?m)^", "(?m)$", r"\b", r"\B", r"a\z", r"\Aa", ".", "(?s).*", "a*", "a*?"),
    *("(?U)a+", "(a|ab)(b?)", "(a*)*", "(a*)+", "(|a)*", "(a)|(b)", "a{2}", "(ab){1,}", "a{0}b"),
    *("a{,2}", "a{01}", "[]a]", "[^]a]", "[a-]", "[[:punct:]]", "[[:^alpha:]]", r"[\d\s-]", r"\W+"),
    *(
        r"\pL+",
        r"\p{Greek}",
        r"\PN",
        r"\p{^Lu}",
        r"[^\p{Han}a]",
        r"\p{Any}",
        "(?i)k|σ|ß",
        r"(?i)\W",
    ),
    *("(?i:a)b", "(?i)a(?-i)-B", r"\Q{,2}\E", r"\x61\x{e9}", r"\141", r"\.", "(?P<n>a)b", "é|語"),
    r'[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']',
)
REFUSED = (
    *("(", ")", "[a", "[b-a]", "*", "a**", "a*+", "a{2}{3}", "a{2,1}", "a{1001}", "(a{50}){50}"),
    *(r"(a)\1", "(?=a)", "(?<!a)", "(?x)a", "(?-)a", r"\Z", r"\e", "\\", r"\xg", r"\x{110000}"),
    *(r"\p{greek}", r"\p{Cn}", r"\p", "[x[:nope:]y]", r"[\b]", "(?P<>a)"),
)


def _pattern(draw: Draw, depth: int) -> str:
    if depth == 0:
        return draw.choice(["a", "b", ".", "[ab]", "[^a]", r"\w", "é", r"\b", "$", "^"])
    parts = [_pattern(draw, draw.integer(0, depth - 1)) for _ in range(draw.integer(1, 3))]
    repeat = draw.choice(["", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?"])
    return f"({draw.choice(['', '?:'])}{draw.choice(['', '|']).join(parts)}){repeat}"


def _uses(draw: Draw, pattern: str, rewrite: str) -> Cases:
    everywhere = draw.chance(0.8)
    if draw.chance():
        yield op("RegexReplace", TEXTS, pattern, rewrite, replace_global=everywhere)
        yield op("StaticRegexFullMatch", TEXTS, pattern=pattern)
    else:
        attrs = {"pattern": pattern, "rewrite": rewrite, "replace_global": everywhere}
        yield op("StaticRegexReplace", TEXTS, **attrs)
        yield op("RegexFullMatch", TEXTS, pattern)


def syntax(draw: Draw) -> Cases:
    for pattern in PATTERNS:
        yield from _uses(draw, pattern, r"<\0>")
    for refused in REFUSED:
        yield op("RegexFullMatch", "a", refused)


def random_patterns(draw: Draw) -> Cases:
    for _ in range(60):
        yield from _uses(draw, f"({_pattern(draw, 2)}){_pattern(draw, 1)}", r"<\0|\1>")


def loops_within_loops(draw: Draw) -> Cases:
    for pattern in r"(?:b|([^a])*?|^)+(?:$|.){2}", r"(?:b|.*?)+..", r"(?:(a|)*?b?)*.":
        yield from _uses(draw, pattern, r"<\0>")


def rewrites(draw: Draw) -> Cases:
    for rewrite in ("", r"\2\1", r"\3", r"\\1", r"x\ny", "x\\", "$1"):
        for everywhere in (False, True):
            yield op("RegexReplace", TEXTS, "(a)(b)?", rewrite, replace_global=everywhere)
    yield op("RegexReplace", draw.tensor("string"), ["a"], "b")


def hostile_to_backtracking(draw: Draw) -> Cases:
    text = "a" * draw.integer(5000, 6000)
    for pattern in ("(a*)*b", "(a|aa)+$", "(a?){100}a{100}.*"):
        yield op("RegexFullMatch", [text, text + "!"], pattern)
