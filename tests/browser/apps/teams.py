"""The app with a self-improving diamond, one of whose members is a debate."""

from subagents import Subagent
from subagents.app import create_app
from subagents.teams import Team


def member(name):
    return Subagent(name, f"Is {name}.", prompt=f"Be {name}.")


argument = Team("argument", "Argues.", agents=[member("pro"), member("con")], mode="debate")
parts = [member("scout"), argument, member("<b>checker"), member("writer")]
after = {"argument": ["scout"], "<b>checker": ["scout"], "writer": ["argument", "<b>checker"]}
app = create_app(subagents=[Team("crew", "Works.", agents=parts, after=after, self_improving=True)])
