"""Keys that their shape gives away. The formats are those that their issuers publish."""

import re
from collections.abc import Iterator

from ._literals import is_stand_in
from ._scan import long_words
from ._syntax import START, Span

_PREFIXES = """
    sk- sk_ rk_live_ rk_test_ whsec_ xai- gsk_ pplx- r8_ hf_ nvapi- tvly- lsv2_ pcsk_ fw_
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- gloas- glcbt- glsa_ glc_
    xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- npm_ pypi- rubygems_ dckr_pat_ AKCp
    AIza GOCSPX- ya29. 1//0 ABSK LTAI dop_v1_ doo_v1_ dapi hvs. hvb. dp.pt. dp.st. pul- ops_eyJ
    shpat_ shpss_ shpca_ shppa_ sq0atp- sq0csp- SG. xkeysib- lin_api_ ntn_ ATATT ATBB PMAK- NRAK-
    sntrys_ sntryu_ sbp_ sb_secret_ pscale_pw_ pscale_tkn_ tskey- figd_ fo1_ AGE-SECRET-KEY-1
    sqp_ squ_ sqa_
""".split()  # noqa: SIM905

_KEY = re.compile(
    rf"""{START}(?:
        (?:{"|".join(map(re.escape, _PREFIXES))})(?P<body>[\w-]{{16,}}+(?>\.[\w-]{{16,}}+)*+=*)
        | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}\b  # AWS
        | eyJ[\w-]{{8,2000}}+\.[\w-]{{8,}}+(?>\.[\w-]*+)*+  # a JWT
        | [\w.~]{{3}}\dQ~[\w.~-]{{31,34}}  # Microsoft Entra
        | [MNO][\w-]{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,40}}  # Discord
        | pat[A-Za-z0-9]{{14}}\.[a-f0-9]{{64}}  # Airtable
        | (?:SK|key-)[a-f0-9]{{32}}\b | [a-f0-9]{{32}}-us\d\d?\b  # Twilio, Mailgun, Mailchimp
    ) | (?<!\d)\d{{8,10}}:AA[\w-]{{32,34}}  # Telegram
    """,
    re.VERBOSE | re.ASCII,
)

# Up to the end line; or, in a key that was cut off, as far as the base64 goes.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z\ ]{0,30}PRIVATE\ KEY[A-Z\ ]{0,10}-----
    (?:(?P<body>(?>[^-]++|-(?!----))*+)-----END[A-Z\ ]{1,50}-----
    | (?>(?s:.{1,100}?)[A-Za-z0-9+/=]{32,}+)++(?:(?>\s|\\{1,2}[nr])++[A-Za-z0-9+/=]++)?)""",
    re.VERBOSE,
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{20}")


def keys_in(text: str) -> Iterator[Span]:
    for word in long_words(text):
        for key in _KEY.finditer(text, *word):
            if not _is_made_of_words(key["body"]) and not is_stand_in(key[0]):
                yield key.span()
    for key in _PRIVATE_KEY.finditer(text):
        # Code that handles keys has both lines too, with nothing of a key between them.
        if key["body"] is None or _BASE64.search(key["body"]):
            yield key.span()


def _is_made_of_words(body: str | None) -> bool:
    """As in sk_learn_model_selection, or hf_hub_download_v2."""
    parts = re.split(r"[-_.]", body or "")
    word = r"(?:[a-z]{0,20}|[A-Z]{1,20}|[a-z]*(?:[A-Z][a-z]{2,})+)\d{0,3}"
    return body is not None and all(re.fullmatch(word, part[:100]) for part in parts)
