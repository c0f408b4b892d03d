"""What the scripted server knows of each API. Every module has the same names:

PATH         a pattern for the path of its requests
client       a chatlas chat that talks to the server
violations   the reasons why the real service would answer 400
messages     the request's conversation, in the shape of Chat Completions
error        the body that goes with an HTTP status
whole        the body of an answer that is not streamed
Stream       the events for each part of a streamed answer
"""

from . import anthropic, completions, google, responses

PROTOCOLS = {
    "openai-completions": completions,
    "openai": responses,
    "anthropic": anthropic,
    "google": google,
}
