"""What the scripted server knows of each API. Every module has the same names:

PATH         a pattern for the path of its requests
client       a chatlas chat that talks to the server
violations   the reasons why the real service would answer 400
messages     the request's conversation, in the shape of Chat Completions
too_long     the status and the body with which it refuses a request that overflows
no_images    the same for one with an image
error        the body that goes with an HTTP status
whole        the body of an answer that is not streamed
Stream       the events for each part of a streamed answer
"""

from . import anthropic, bedrock, completions, google, responses

PROTOCOLS = {
    "openai-completions": completions,
    "openai": responses,
    "anthropic": anthropic,
    "google": google,
    "bedrock": bedrock,
}
# Those whose provider is an SDK, with retries, headers and structured output of its own.
WITH_AN_SDK = [name for name in PROTOCOLS if name != "bedrock"]
