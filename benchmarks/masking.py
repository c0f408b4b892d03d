"""Both errors of masking: harm to text that holds no secret, and secrets that it misses."""

import ast
import random
import re
import string
import sysconfig
import timeit
import uuid
import warnings
from pathlib import Path
from pydoc_data.topics import topics

from subagents import mask_secrets

from .method import at_most, heading, judge, show

SETS = Path(__file__).with_name("secrets")
MASK = "[masked]"
PIECE = 5  # A secret is missed if this many of its characters in a row are left.

ALPHABETS = {
    "alnum": string.ascii_letters + string.digits,
    "base64": string.ascii_letters + string.digits + "+/",
    "url": string.ascii_letters + string.digits + "-_",
    "hex": "0123456789abcdef",
    "upperhex": "0123456789ABCDEF",
    "upper": string.ascii_uppercase + string.digits,
    "lower": string.ascii_lowercase + string.digits,
    "digits": string.digits,
}
# Each is repeated. It opens a rule again and again, and gives the rule much to read.
NEAR_MISSES = [
    *("token=", 'password="', "password is ", "key>", "key|", "key:\n", "key ", "secret'"),
    *("://a:", "://a:b@", "eyJ", "sk-", "1", "-----BEGIN PRIVATE KEY-----"),
    *("authorization:", "bearer ", "cookie: a=", "x-", "x-key:", " --key ", " -u a:", "-p"),
    *('auth("', "jwt.sign({", "login a / ", "identified by '", "GET /?a="),
    *("a,password\n", "key aB3xZ9qL2mN8kP4w ", ":5432:a:b", "://hooks.a/"),
]


def labelled(name, seed=1):
    """Each case of a set as its text, its secrets, and the text round them.

    A secret is marked ⟦so⟧. `{hex:32}` and the like are drawn at random, so that the file holds
    nothing that a scanner would take for a real key.
    """
    draw = random.Random(seed)

    def drawn(found):
        if found[0] == "{uuid}":
            return str(uuid.UUID(int=draw.getrandbits(128), version=4))
        return "".join(draw.choices(ALPHABETS[found[1]], k=int(found[2])))

    source = (SETS / f"{name}.txt").read_text("utf-8")
    source = re.sub(rf"\{{({'|'.join(ALPHABETS)}):(\d+)\}}|\{{uuid\}}", drawn, source)
    for case in source.rstrip("\n").split("\n====\n"):
        parts = re.split("[⟦⟧]", case)
        yield "".join(parts), parts[1::2], " ".join(parts[::2])


def is_left(secret, masked, context):
    pieces = {secret[start : start + PIECE] for start in range(max(1, len(secret) - PIECE + 1))}
    return any(piece in masked and piece not in context for piece in pieces)


def missed_in(name, seed=1):
    """For each secret, whether it was missed."""
    return [
        is_left(secret, mask_secrets(text), context)
        for text, secrets, context in labelled(name, seed)
        for secret in secrets
    ]


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if not {"test", "tests", "idle_test", "site-packages"} & {*path.relative_to(root).parts}:
            yield path.read_text("utf-8", "replace")


def installed(pattern):
    for path in sorted(Path(sysconfig.get_path("purelib")).glob(pattern)):
        yield path.read_text("utf-8", "replace")


def parses(source):
    with warnings.catch_warnings(action="ignore"):
        try:
            return bool(ast.parse(source))
        except SyntaxError:
            return False


def harm_to(texts):
    """The number of masks, of files that no longer parse, and of characters."""
    masks = broken = characters = 0
    for text in texts:
        characters += len(text)
        if (masked := mask_secrets(text)) != text:
            masks += masked.count(MASK) - text.count(MASK)
            broken += parses(text) and not parses(masked)
    return masks, broken, characters


def seconds_for(text):
    return min(timeit.repeat(lambda: mask_secrets(text), number=1, repeat=3))


async def run():
    heading("Masks in text that holds no real secret")
    masks, broken, characters = harm_to(standard_library())
    figure = f"{masks} in {characters / 1e6:.0f} MB, {broken} files broken (target: 10 and 0)"
    judge("The standard library", figure, masks <= 10 and not broken)
    others = {
        "Installed packages' code": installed("**/*.py"),
        "Their READMEs": installed("*.dist-info/METADATA"),
        "Python's language reference": topics.values(),
    }
    for name, texts in others.items():
        masks, broken, characters = harm_to(texts)
        judge(name, f"{masks} in {characters / 1e6:.1f} MB, {broken} files broken", not broken)

    heading("Secrets found, in model-labelled cases, over 20 draws of their random parts")
    for name in ("earlier", "later"):
        missed = [miss for seed in range(20) for miss in missed_in(name, seed)]
        share = 1 - sum(missed) / len(missed)
        figure = f"{share:.1%} of {len(missed) // 20} (target: at least 90%)"
        judge(f"Written {name} than the rules", figure, share >= 0.9)

    heading("Time")
    code = "".join(standard_library())
    show("The standard library", f"{len(code) / 1e6 / seconds_for(code):.1f} MB/s")
    times = {
        piece: [seconds_for(piece * (n // len(piece))) for n in (10**5, 10**6)]
        for piece in NEAR_MISSES
    }
    show("Slowest megabyte of near misses", f"{max(large for _, large in times.values()):.1f} s")
    growth = max(large / small for small, large in times.values())
    at_most("Ten times the text, at worst", growth, 15)
