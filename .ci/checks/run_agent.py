"""The rig's `run-agent`, with the agents that it lacks."""

import sys

from anthropic_agents import Copilot, OpenCode
from openai_agents import Cline, Pi, Qwen
from rig import main

if __name__ == "__main__":
    main.AGENTS.update({agent.name: agent for agent in (Copilot, OpenCode, Pi, Qwen, Cline)})
    sys.exit(main.main())
